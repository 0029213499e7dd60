package move

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect/worker"
)

// The kinds of finding, in the order in which they are listed.
const (
	// refused stops a move.
	refused = "refused"
	// blocks is for a connector that would stop running after a switch in place.
	blocks = "blocks"
	// changes is a difference in what is published.
	changes = "changes"
	// uncommitted is for a sink that would read aborted transactions.
	uncommitted = "uncommitted"
	note        = "note"
)

var kinds = []string{refused, blocks, changes, uncommitted, note}

// A Finding is one thing to know before a move.
type Finding struct {
	Kind string `json:"kind"`
	// Key names the setting, if it is about one.
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

// A Report has the findings about one connector.
type Report struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	// Type is source, sink or unknown.
	Type string `json:"type"`
	// State is the one in which it would arrive.
	State    worker.State `json:"state"`
	Findings []Finding    `json:"findings"`
}

func (r *Report) add(kind, key, format string, args ...any) {
	if f := (Finding{kind, key, fmt.Sprintf(format, args...)}); !slices.Contains(r.Findings, f) {
		r.Findings = append(r.Findings, f)
	}
}

func (r *Report) hindered() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == refused || f.Kind == blocks })
}

// A Layout prints a report.
type Layout func(io.Writer, Report)

// Text is the layout for people.
func Text(out io.Writer, r Report) {
	verdict := "can move"
	if r.hindered() {
		verdict = "cannot move as it is"
	}
	fmt.Fprintf(out, "%s (%s, %s, %s): %s\n", terminal.OneLine(r.Name), r.Type, terminal.OneLine(simpleName(r.Class)), r.State, verdict)
	for _, f := range r.Findings {
		if !strings.Contains(f.Message, f.Key) {
			f.Message = f.Key + ": " + f.Message
		}
		fmt.Fprintf(out, "  %-11s  %s\n", f.Kind, terminal.OneLine(f.Message))
	}
}

// JSON is the layout for programs.
func JSON(out io.Writer, r Report) {
	_ = json.NewEncoder(out).Encode(r) // as with Text, the reader has gone
}

// Check reports on the named connectors, or on all, and changes nothing. It fails
// if one cannot move as it is.
func Check(ctx context.Context, opts Options, names []string, show Layout) error {
	r, err := newRoute(ctx, opts)
	if err == nil && len(names) == 0 {
		if names, err = opts.From.Names(ctx); err == nil && len(names) == 0 {
			err = fmt.Errorf("%s has no connectors", opts.From)
		}
	}
	if err != nil {
		return err
	}
	hindered := 0
	for _, name := range names {
		p, err := r.survey(ctx, name)
		if err != nil {
			return err
		}
		if show(opts.Out, p.Report); p.hindered() {
			hindered++
		}
	}
	if hindered > 0 {
		return fmt.Errorf("%d of %d connectors cannot move as they are", hindered, len(names))
	}
	return nil
}
