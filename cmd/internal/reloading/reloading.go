// Package reloading is what spoor reload does.
package reloading

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connect/worker"
)

const (
	pollEvery = 250 * time.Millisecond
	// longestOutage is how long the progress may be out of reach, as while a worker restarts.
	longestOutage = 2 * time.Minute
)

// Options say what to do, and where.
type Options struct {
	Client    *restclient.Client
	Connector string
	Request   tabular.ReloadRequest
	// Detach does not wait for reloads to end.
	Detach bool
	JSON   bool
	Out    io.Writer
}

func (o Options) call(ctx context.Context, method, route string, body any) ([]tabular.Reload, error) {
	var list worker.ReloadList
	err := o.Client.Do(ctx, method, restclient.Path(o.Connector, "/reloads"+route), body, &list)
	if refusal, ok := errors.AsType[*restclient.Error](err); ok && refusal.Message == "HTTP 404 Not Found" {
		return nil, fmt.Errorf("%s has no route for reloads; it must be a worker of spoor", o.Client)
	} else if ok && refusal.Status == http.StatusBadRequest {
		return nil, errors.New(refusal.Message)
	}
	return list.Reloads, err
}

// Start asks for a reload, and fails unless each of its tables is completed.
func Start(ctx context.Context, o Options) error {
	o.Request.ID = uuid.NewString() // so that a call that is repeated starts nothing twice
	reloads, err := o.call(ctx, http.MethodPost, "", o.Request)
	if err != nil {
		return err
	}
	return o.follow(ctx, reloads)
}

// Status lists the reloads, and follows those that have not ended.
func Status(ctx context.Context, o Options) error {
	reloads, err := o.call(ctx, http.MethodGet, "", nil)
	if err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(reloads), func(r tabular.Reload) bool { return r.State.HasEnded() })
	if o.Detach || !slices.ContainsFunc(pending, func(r tabular.Reload) bool { return r.State != tabular.ReloadPaused }) {
		return o.list(reloads, nil)
	}
	return o.follow(ctx, pending)
}

// Stop ends the reloads of the request's tables, or all.
func Stop(ctx context.Context, o Options) error {
	return o.list(o.call(ctx, http.MethodDelete, "?"+url.Values{"table": o.Request.Tables}.Encode(), nil))
}

// Pause holds the reloads.
func Pause(ctx context.Context, o Options) error {
	return o.list(o.call(ctx, http.MethodPut, "/pause", nil))
}

// Resume lets them go on.
func Resume(ctx context.Context, o Options) error {
	return o.list(o.call(ctx, http.MethodPut, "/resume", nil))
}

func (o Options) list(reloads []tabular.Reload, err error) error {
	if err != nil {
		return err
	}
	return newDisplay(o).list(reloads)
}

// follow shows some reloads until they have ended.
func (o Options) follow(ctx context.Context, reloads []tabular.Reload) error {
	if o.Detach {
		return o.list(reloads, nil)
	}
	d := newDisplay(o)
	defer d.close()
	var outage error
	for heard := time.Now(); ; {
		if err := d.show(reloads, outage, time.Now()); err != nil {
			return err
		} else if !slices.ContainsFunc(reloads, func(r tabular.Reload) bool { return !r.State.HasEnded() }) {
			return verdict(reloads)
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return fmt.Errorf("the reload goes on; see spoor reload %s --status, or end it with --stop", o.Connector)
		}
		var now []tabular.Reload
		switch now, outage = o.call(ctx, http.MethodGet, "", nil); {
		case outage == nil:
			if heard = time.Now(); !update(reloads, now) {
				return errors.New("the connector no longer knows the reload, as after a reset of its offsets; ask for it again")
			}
		case restclient.StatusOf(outage) == http.StatusNotFound || restclient.StatusOf(outage) == http.StatusUnauthorized:
			return outage
		case time.Since(heard) > longestOutage:
			return fmt.Errorf("%w; the reload goes on when the connector does", outage)
		}
	}
}

// update is false if one that had not ended is gone.
func update(reloads, now []tabular.Reload) bool {
	latest := map[[2]string]tabular.Reload{}
	for _, r := range now {
		latest[[2]string{r.ID, r.Table}] = r
	}
	for i, was := range reloads {
		if r, ok := latest[[2]string{was.ID, was.Table}]; ok {
			reloads[i] = r
		} else if !was.State.HasEnded() {
			return false
		}
	}
	return true
}

func verdict(reloads []tabular.Reload) error {
	short := slices.DeleteFunc(slices.Clone(reloads), func(r tabular.Reload) bool { return r.State == tabular.ReloadCompleted })
	if len(short) > 0 {
		return fmt.Errorf("%d of %d tables were not reloaded in full", len(short), len(reloads))
	}
	return nil
}
