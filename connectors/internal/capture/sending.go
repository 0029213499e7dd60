package capture

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Source is what an emitter must know to give its batches their offsets.
type Source struct {
	Partition offsets.Partition
	// Describe is that of each batch.
	Describe func(*envelope.Record) string
	// Prepare is called before each batch is sent, and may add to its offset, which is
	// nil if the position has not moved. After an error the batch is not sent.
	Prepare func(context.Context, offsets.Offset) error
	// Exec runs the query of a heartbeat.
	Exec func(ctx context.Context, query string) (fatal bool, err error)
}

// SetSource comes before the first call of [Emitter.SendAt].
func (e *Emitter) SetSource(s Source) {
	if e.source = s; e.ordered && s.Describe != nil {
		e.source.Describe = describeOrdered(s.Describe)
	}
}

// SendAt sends the open batch. offset is nil if the position has not moved.
func (e *Emitter) SendAt(ctx context.Context, offset offsets.Offset) error {
	if e.ordered && e.refused == nil {
		if err := e.keepOrder(ctx, offset); err != nil {
			return err
		}
	}
	if err := e.source.Prepare(ctx, offset); err != nil {
		return err
	}
	if e.batch.Describe = e.source.Describe; offset != nil {
		e.batch.Offsets = []offsets.Entry{{Partition: e.source.Partition, Offset: offset}}
	}
	return e.Send(ctx)
}

// Store sends the open batch, and waits until its offset is durable.
func (e *Emitter) Store(ctx context.Context, offset offsets.Offset) error {
	if err := e.SendAt(ctx, offset); err != nil {
		return err
	}
	return e.out.Flush(ctx)
}

// Holding reports whether the open batch has something that consumers wait for.
func (e *Emitter) Holding() bool { return len(e.batch.Records) > 0 || len(e.batch.Spans) > 0 }

// SetCommitTime notes when the transaction that is being read was committed.
func (e *Emitter) SetCommitTime(micros int64) { e.commitMicros = micros }

// StampCommitTime gives the open batch that time, which is forgotten with the last
// records of its transaction.
func (e *Emitter) StampCommitTime(transactionIsOpen bool) {
	if e.commitMicros != 0 {
		e.batch.SourceTime = time.UnixMicro(e.commitMicros)
	}
	if !transactionIsOpen {
		e.commitMicros = 0
	}
}

// Follow runs a stream between two stored batches. The first opens the trail, and
// stores a position that no offset may have. send sends the open batch at the
// stream's position.
func (e *Emitter) Follow(ctx context.Context, send func(context.Context) error, follow func() error) error {
	err := send(ctx)
	if err == nil {
		err = e.out.Flush(ctx)
	}
	if err == nil {
		err = follow()
	}
	// Whatever ended it, the batch holds whole changes, and the position is theirs.
	if sendErr := send(ctx); err == nil {
		if err = sendErr; err == nil {
			err = e.out.Flush(ctx)
		}
	}
	return err
}
