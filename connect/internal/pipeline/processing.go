package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/envelope"
)

// A Processor is the one that a connector has chosen.
type Processor struct {
	connect.Processor
	Config connect.Config
	// Reserved are topics of the worker's, to which it may not write.
	Reserved []string
}

// processing is a processor's session, for one attempt.
//
// Its records enter a flight under the index of their operation's first record.
// So all that follows treats them as that change's: the offset waits for them,
// the trail lists them, and an error names their row.
type processing struct {
	name    string
	session connect.Session
	log     *slog.Logger

	operations operations
	processed  processed
}

func startProcessing(ctx context.Context, opts Options) (*processing, error) {
	p := &processing{name: opts.Processor.Info().Class, log: opts.Log}
	p.processed.reserved = slices.Clone(opts.Processor.Reserved)
	err := contain.Panics(func() (err error) {
		if p.session, err = opts.Processor.Start(ctx, opts.Processor.Config, opts.Log.With("processor", p.name)); err == nil && p.session == nil {
			err = errors.New("it gave no session")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("start processor %s: %w", p.name, err)
	}
	return p, nil
}

func (p *processing) close() {
	if err := contain.Panics(p.session.Close); err != nil {
		p.log.Warn("The processor did not end cleanly", "processor", p.name, "error", err)
	}
}

// call lends the records of the operation that starts at index of f's batch.
func (p *processing) call(f *flight, index int, op *connect.Operation) (records []envelope.Record, err error) {
	err = contain.Panics(func() error {
		returned, err := p.session.Process(op)
		if err != nil {
			return err
		}
		if records, err = p.processed.adopt(returned, &f.arena); err != nil {
			return &connect.FatalError{Err: err}
		}
		return nil
	})
	switch {
	case err == nil:
		return records, nil
	case isFault(err):
		return nil, p.broken(f, index, err)
	}
	return nil, fmt.Errorf("processor %s: %w", p.name, err)
}

// isFault tells a broken processor from a bad row, which may be skipped.
func isFault(err error) bool {
	_, fatal := errors.AsType[*connect.FatalError](err)
	_, panicked := errors.AsType[*contain.PanicError](err)
	return fatal || panicked
}

func (p *processing) broken(f *flight, index int, err error) error {
	return &connect.FatalError{Err: fmt.Errorf("processor %s broke down on %s: %w", p.name, f.describe(index), err)}
}

// process is [delivery.encode] with a processor. It must see each record of a
// batch in turn.
func (d *delivery) process(ctx context.Context, f *flight, index int, rec *envelope.Record) error {
	p, ops := d.processing, &d.processing.operations
	if index == 0 {
		ops.begin(f.batch.Batch)
		p.processed.reserve(d.p.opts.Offsets.Topic(), f.batch.trail.topic, f.batch.trail.state)
	}
	if index < ops.next {
		return nil
	}
	op := ops.read(f.batch.Records, index)
	if op == nil {
		return d.encode(ctx, f, index, rec)
	}
	if err := ctx.Err(); err != nil {
		return err // a slow processor would else hold a stop up for its whole batch
	}
	records, err := p.call(f, index, op)
	if err != nil {
		_, err = d.policy.retry(ctx, err, func() (_ *encoding, err error) {
			ops.readDefaults(f.batch.Records[index:ops.next]) // the processor may have changed them
			records, err = p.call(f, index, op)
			return nil, err
		})
	}
	switch {
	case err != nil && isFault(err):
		return fmt.Errorf("%w\nNothing is lost: mend the processor, and restart the task", err)
	case err != nil:
		return d.policy.judge(ctx, f, index, nil, err)
	case len(records) == 0:
		d.p.counts.filtered.Add(int64(ops.next - index))
	}
	first := len(f.records)
	for i := range records {
		if err := d.encode(ctx, f, index, &records[i]); err != nil {
			return err
		}
	}
	if added := f.records[first:]; len(added) > maxTopicsOfChange && countTopics(added) > maxTopicsOfChange {
		return p.broken(f, index, fmt.Errorf("its records go to %d topics, and those of an operation may go to %d", countTopics(added), maxTopicsOfChange))
	}
	return nil
}

func countTopics(records []kgo.Record) int {
	topics := map[string]bool{}
	for i := range records {
		topics[records[i].Topic] = true
	}
	return len(topics)
}
