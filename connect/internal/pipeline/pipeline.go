// Package pipeline takes the records of one task to Kafka.
//
// In each attempt to run the task, these overlap:
//
//	the task     reads its source into batches and sends them    output.go
//	delivery     processes, transforms, encodes and produces,    delivery.go
//	             and settles the batches in order as Kafka acknowledges
//
// A settled batch goes into the ledger (ledger.go), and the trail (trail.go).
// At least once, a third goroutine then writes the trail and after it the
// offset (atleastonce.go). Exactly once, the delivery commits all three in one
// Kafka transaction (exactlyonce.go). Only then is the task told.
//
// Between them lie budgets in bytes, so a slow broker slows the reader.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/restproxy"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

// Settings are the connector's settings that the pipeline reads.
var Settings = &connect.Settings{}

// Options assemble a pipeline.
type Options struct {
	// Group and Connector name the task's connector, as the owner of a trail.
	Group, Connector string
	// Identity is [connect.Output.Identity].
	Identity string
	// Config was parsed by a set that includes [Settings].
	Config connect.Config
	// NewTask is called for each attempt.
	NewTask            func() (connect.Task, error)
	Processor          *Processor // may be nil
	Transforms         []Transform
	Key, Value, Header connect.EncoderPlanner
	Producer, Admin    []kgo.Opt
	// Proxy, if set, takes the task's records in place of the producer, which keeps
	// the trail. It rules out a TransactionalID.
	Proxy *restproxy.Client
	// CreateTopics is the worker's topic.creation.enable.
	CreateTopics bool
	// Reserved are the topics in which the worker keeps its state.
	Reserved []string
	Offsets  OffsetStore
	// TransactionalID turns exactly-once delivery on.
	TransactionalID string
	// TimeoutIsSet keeps the producer's transaction timeout from being lowered to
	// the brokers' limit.
	TimeoutIsSet bool
	// Owned, if set, returns nil once the cluster has confirmed that the task is
	// still this worker's.
	Owned func(context.Context) error
	// Cut, if set, ends when the task may write no more, whatever is on its way.
	Cut context.Context
	// OnStartPaused, if set, is called if the task will not connect at its start.
	OnStartPaused func(context.Context)
	// Exists, if set, reports whether the cluster has a connector.
	Exists func(connector string) bool
	// Replicas is the replication factor of the worker's own topics.
	Replicas int16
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

	// Topic is where Write writes, and Records is what, for a caller that does it
	// in a transaction. After the commit, it calls Copy.
	Topic() string
	Records(entries []offsets.Entry) ([]topiclog.Record, error)
	Copy(ctx context.Context, entries []offsets.Entry)
	// Blocked names the topic in which an open transaction holds Read up, if any.
	Blocked(ctx context.Context) string
}

// A Pipeline runs one task.
type Pipeline struct {
	opts   Options
	gate   gate
	waits  waits
	counts counts
	// window, if above 0, is the most bytes that may go out before Kafka has
	// answered for them; see [delivery.recover]. It outlasts an attempt.
	window int
	// current is the task of the attempt that is running, if any.
	current atomic.Pointer[connect.Task]
}

// New returns a pipeline that is not yet running.
func New(opts Options) *Pipeline {
	p := &Pipeline{opts: opts, waits: waits{tell: opts.OnWait}}
	p.counts.flow.start(time.Now())
	return p
}

// SetPaused holds the task's batches back, or lets them go again. The task
// keeps its place in the source; one that starts paused does not touch it.
func (p *Pipeline) SetPaused(paused bool) {
	p.gate.set(paused)
	p.counts.flow.setPaused(time.Now(), paused)
}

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
	defer func() { p.counts.flow.end(time.Now()) }()
	if p.opts.OnStartPaused != nil && p.gate.isClosed() {
		p.opts.OnStartPaused(ctx)
	}
	for retries := 0; p.gate.wait(ctx) == nil; retries++ {
		began, written := time.Now(), p.counts.written.Load()
		p.counts.flow.beginAttempt(began)
		err := p.attempt(ctx)
		p.counts.flow.endAttempt(time.Now(), err == nil)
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
		if errors.Is(err, errPaused) {
			continue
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
		if p.opts.TransactionalID != "" && p.gate.isClosed() {
			// No attempt will come soon to abort what this one has left open.
			if client, err := p.connect(ctx); err == nil {
				client.Close()
			}
		}
	}
	return nil
}

// attempt runs one task from the stored offset. However it ends, the offset of
// all that Kafka acknowledged without a gap is stored, if Kafka answers in time.
func (p *Pipeline) attempt(ctx context.Context) error {
	defer p.waits.set(onKafka, nil)
	client, err := p.connect(ctx)
	if err != nil {
		return err
	}
	closeClient := sync.OnceFunc(client.Close)
	defer closeClient()

	var task connect.Task
	var trail *trail
	err = contain.Panics(func() (err error) {
		if task, err = p.opts.NewTask(); err == nil {
			trail = newTrail(p, task)
		}
		return err
	})
	if err != nil {
		return err
	}

	p.current.Store(&task)
	defer p.current.Store(nil)

	// Reading ends first. What was read may drain for a while longer.
	reading, stopReading := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopReading(nil)
	defer context.AfterFunc(ctx, func() { stopReading(connect.ErrStopping) })()
	draining, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(reading, func() { time.AfterFunc(p.opts.StopTimeout, abandon) })()

	if p.opts.Cut != nil {
		defer context.AfterFunc(p.opts.Cut, abandon)()
	}

	// Nothing else makes the client give up a record that it may have sent.
	defer context.AfterFunc(draining, closeClient)()

	book := newLedger(p)
	out := newOutput(reading, p, book, trail)
	d := newDelivery(p, client, out, book)
	defer d.topics.close()
	if p.opts.Proxy != nil {
		if d.proxy, err = openProxied(reading, d); err != nil {
			return err
		}
		defer d.proxy.session.Close()
	}
	if p.opts.Processor != nil {
		if d.processing, err = startProcessing(draining, p.opts); err != nil {
			return err
		}
		defer d.processing.close()
	}

	var g errgroup.Group
	var readErr error
	g.Go(func() error {
		defer out.close()
		if readErr = contain.Panics(func() error { return task.Run(reading, out) }); readErr != nil {
			stopReading(readErr)
		}
		return nil
	})
	deliver := func(step func(context.Context) error) {
		g.Go(func() error {
			err := contain.Panics(func() error { return step(draining) })
			if err != nil {
				stopReading(err)
			}
			return err
		})
	}
	if deliver(d.run); d.transactions == nil {
		deliver((&atLeastOnce{p: p, client: client, book: book}).run)
	}
	err = g.Wait()
	if err != nil && draining.Err() != nil {
		p.opts.Log.Warn("Kafka did not acknowledge everything in time; what follows the stored offset will be sent again")
	}
	return outcome(context.Cause(reading), readErr, err)
}

// outcome picks the error of an attempt. first is what ended its reading, if anything did.
func outcome(first, ofTask, ofDelivery error) error {
	switch {
	case ofDelivery != nil && errors.Is(first, errDeliveryEnded):
		return ofDelivery // a waiting task can be the first to report that delivery has failed
	case first != nil && !errors.Is(first, connect.ErrStopping):
		return first
	}
	return errors.Join(ofDelivery, ofTask)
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
