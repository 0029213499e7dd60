// Package pipeline takes the records of one task to Kafka, at least once.
//
// Three goroutines overlap in each attempt to run the task:
//
//	the task     reads its source into batches and sends them    output.go
//	delivery     transforms, encodes and produces, and settles   delivery.go
//	             the batches in order as Kafka acknowledges
//	checkpoints  stores the offset of the last settled batch,    checkpoints.go
//	             and only then tells the task
//
// Between them lie budgets in bytes, so a slow broker slows the reader.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

// Settings are the connector's settings that the pipeline reads.
var Settings = &connect.Settings{}

// Options assemble a pipeline.
type Options struct {
	// Config was parsed by a set that includes [Settings].
	Config connect.Config
	// NewTask is called for each attempt.
	NewTask            func() (connect.Task, error)
	Transforms         []Transform
	Key, Value, Header connect.EncoderPlanner
	Producer, Admin    []kgo.Opt
	// CreateTopics is the worker's topic.creation.enable.
	CreateTopics bool
	Offsets      OffsetStore
	// FlushInterval is the longest that an offset may wait to be stored.
	FlushInterval time.Duration
	// StopTimeout is how long records on their way may hold up a stop.
	StopTimeout time.Duration
	Log         *slog.Logger
	// OnWait hears each change of what the task waits for; nil is nothing.
	OnWait func(error)
	// OnTopic hears of a topic that the task writes to, now and then for as
	// long as it does. Neither callback may block.
	OnTopic func(topic string)
}

// A Transform is one link of the chain.
type Transform struct {
	Name string
	Plan connect.StepPlanner
	// When, if set, limits the transform to the records that pass it, or with
	// Negate to those that do not.
	When   connect.TestPlanner
	Negate bool
}

// An OffsetStore keeps the offsets of one connector.
type OffsetStore interface {
	// Read returns the latest stored offset, or nil.
	Read(ctx context.Context, p offsets.Partition) (offsets.Offset, error)
	// Write returns nil once all in-sync replicas have the entries.
	Write(ctx context.Context, entries []offsets.Entry) error
}

// A Pipeline runs one task.
type Pipeline struct {
	opts   Options
	gate   gate
	waits  waits
	counts counts
}

// New returns a pipeline that is not yet running.
func New(opts Options) *Pipeline {
	return &Pipeline{opts: opts, waits: waits{tell: opts.OnWait}}
}

// SetPaused holds the task's batches back, or lets them go again. The task
// keeps its place in the source; one that starts paused does not touch it.
func (p *Pipeline) SetPaused(paused bool) { p.gate.set(paused) }

const (
	firstPause = 100 * time.Millisecond
	// An attempt that lasted this long has worked, and what ends it is a new
	// failure, not one more in a row.
	steadyAfter = 30 * time.Second
)

// Run runs the task until ctx is done, and then returns nil once the offset of
// what was sent is stored, or StopTimeout has passed. Any error is one that
// trying again will not cure.
func (p *Pipeline) Run(ctx context.Context) error {
	for retries := 0; p.gate.wait(ctx) == nil; retries++ {
		began, written := time.Now(), p.counts.written.Load()
		err := p.attempt(ctx)
		if ctx.Err() != nil {
			if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, connect.ErrStopping) {
				p.opts.Log.Warn("The task did not stop cleanly", "error", err)
			}
			break
		}
		if err == nil {
			p.opts.Log.Info("The task has nothing more to read")
			<-ctx.Done()
			break
		}
		transient, ok := errors.AsType[*connect.TransientError](err)
		if !ok {
			return err
		}
		if time.Since(began) > steadyAfter || p.counts.written.Load() > written {
			retries = 0
		}
		if transient.MaxRetries >= 0 && retries >= transient.MaxRetries {
			return fmt.Errorf("gave up after %d retries: %w", retries, err)
		}
		pause := backoff(retries, transient.MaxWait)
		p.opts.Log.Warn("The task will try again", "in", pause, "error", err)
		p.waits.set(onSource, err)
		p.counts.restarts.Add(1)
		_ = sleep(ctx, pause) // the loop's condition sees the end of ctx
	}
	return nil
}

// attempt runs one task from the stored offset. However it ends, the offset of
// all that Kafka acknowledged without a gap is stored, if Kafka answers in time.
func (p *Pipeline) attempt(ctx context.Context) error {
	var task connect.Task
	err := guard(func() (err error) {
		task, err = p.opts.NewTask()
		return err
	})
	if err != nil {
		return err
	}

	// Reading ends first. What was read may drain for a while longer.
	reading, stopReading := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopReading(nil)
	defer context.AfterFunc(ctx, func() { stopReading(connect.ErrStopping) })()
	draining, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(reading, func() { time.AfterFunc(p.opts.StopTimeout, abandon) })()

	marks := newCheckpoints(p)
	out := newOutput(reading, p, marks)
	d, err := newDelivery(p, out, marks)
	if err != nil {
		return err
	}
	defer d.close()
	defer p.waits.set(onKafka, nil)

	var g errgroup.Group
	var readErr error
	g.Go(func() error {
		defer close(out.queue)
		if readErr = guard(func() error { return task.Run(reading, out) }); readErr != nil {
			stopReading(readErr)
		}
		return nil
	})
	g.Go(func() error {
		defer marks.close()
		err := guard(func() error { return d.run(draining) })
		if err != nil {
			stopReading(err)
		}
		return err
	})
	g.Go(func() error {
		err := marks.run(draining)
		if err != nil {
			stopReading(err)
		}
		return err
	})
	err = g.Wait()
	if err != nil && draining.Err() != nil {
		p.opts.Log.Warn("Kafka did not acknowledge everything in time; what follows the stored offset will be sent again")
	}
	if reading.Err() != nil && !errors.Is(context.Cause(reading), connect.ErrStopping) {
		return context.Cause(reading)
	}
	return errors.Join(err, readErr)
}

// guard keeps a plugin's panic to its own task.
func guard(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}

func backoff(retries int, longest time.Duration) time.Duration {
	return min(firstPause<<min(retries, 20), max(longest, firstPause))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
