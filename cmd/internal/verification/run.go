// Package verification has a worker compare topics with their tables, and prints the result.
package verification

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect/worker"
)

// The exit statuses.
const (
	StatusEqual = iota
	StatusDifferent
	StatusError
	StatusUndecided
)

// Options say what to verify.
type Options struct {
	worker.VerifyRequest
	Client    *restclient.Client
	Connector string
	JSON      bool
	// Progress is written to only if it is a terminal.
	Out, Progress io.Writer
}

// Run returns an error only with [StatusError]. It cancels the job when ctx ends.
func Run(ctx context.Context, opts Options) (status int, _ error) {
	job, err := follow(ctx, opts)
	if opts.JSON {
		err = errors.Join(err, printJSON(opts.Out, job))
	} else {
		err = errors.Join(err, printText(opts.Out, job))
	}
	switch {
	case err != nil:
		return StatusError, err
	case job.Verdict == "equal":
		return StatusEqual, nil
	case job.Verdict == "different":
		return StatusDifferent, nil
	case job.Verdict == "undecided":
		return StatusUndecided, nil
	case len(job.Topics) == 0:
		return StatusError, errors.New("the connector captures no tables")
	}
	return StatusError, errors.New("no table could be compared")
}

func follow(ctx context.Context, opts Options) (job worker.Verification, err error) {
	route := restclient.Path(opts.Connector, "/verify")
	if err := opts.Client.Do(ctx, http.MethodPost, route, opts.VerifyRequest, &job); err != nil {
		return job, err
	}
	show := progressOn(opts.Progress)
	defer show("")
	for pause := 20 * time.Millisecond; job.State == "running"; pause = min(pause+pause/4, time.Second) {
		if p := job.Progress; p != nil {
			show(fmt.Sprintf("%d/%d %s: %s, %d rows, %d records", len(job.Topics)+1, p.Topics, p.Topic, p.Step, p.Rows, p.Records))
		}
		var now worker.Verification
		select {
		case <-time.After(pause):
			err = opts.Client.Do(ctx, http.MethodGet, route, nil, &now)
		case <-ctx.Done():
		}
		switch {
		case ctx.Err() != nil:
			return job, cancel(ctx, opts.Client, route)
		case restclient.StatusOf(err) == http.StatusNotFound:
			return job, errors.New("the job is gone, as when its task moves to another worker; verify again")
		case err != nil:
			return job, fmt.Errorf("%w; the job may go on, and GET %s shows it", err, route)
		case now.ID != job.ID:
			return job, errors.New("another job has taken the place of this one")
		}
		job = now
	}
	switch job.State {
	case "done":
		return job, nil
	case "failed":
		return job, errors.New(terminal.Escape(job.Error))
	}
	return job, errors.New("the job was " + terminal.Escape(job.State))
}

func cancel(ctx context.Context, client *restclient.Client, route string) error {
	ctx, release := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer release()
	if err := client.Do(ctx, http.MethodDelete, route, nil, nil); err != nil {
		return fmt.Errorf("interrupted, but the job may go on: %w", err)
	}
	return errors.New("interrupted; the job is cancelled")
}

// progressOn returns a function that replaces the last line of a terminal.
func progressOn(w io.Writer) func(line string) {
	if terminal.Is(w) {
		// With wrapping off, since only the last row of a long line would be replaced.
		return func(line string) { fmt.Fprintf(w, "\r\x1b[K\x1b[?7l%s\x1b[?7h", terminal.Escape(line)) }
	}
	return func(string) {}
}

func printJSON(w io.Writer, job worker.Verification) error {
	for _, topic := range job.Topics {
		line, err := json.Marshal(topic)
		if err == nil {
			_, err = fmt.Fprintln(w, terminal.Escape(string(line)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
