package connect

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connect/internal/contain"
)

// A Bundle is a [Task] that reads several sources side by side, each with an offset
// and a trail of its own. When one fails, all end.
type Bundle []Part

// A Part is one source of a [Bundle].
type Part struct {
	// Name tells it from the connector's other sources. It is added to the names of its
	// trail's topics, and so must be fit for a topic.
	Name string
	// Task asks for one offset, which is its trail's.
	Task Task
}

// A splitter is an [Output] that a [Bundle] can run on, as the worker's is.
type splitter interface {
	// Split returns the output of one part. It is called before any part runs.
	Split(Part) Output
}

// Run runs all parts.
func (b Bundle) Run(ctx context.Context, out Output) error {
	whole, ok := out.(splitter)
	if !ok {
		return errors.New("the task has several sources, and its output takes only one")
	}
	outputs := make([]Output, len(b))
	for i, part := range b {
		outputs[i] = whole.Split(part)
	}
	g, ctx := errgroup.WithContext(ctx)
	for i, part := range b {
		g.Go(func() error { return contain.Panics(func() error { return part.Task.Run(ctx, outputs[i]) }) })
	}
	return g.Wait()
}
