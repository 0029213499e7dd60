package trail

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A Transaction is one transaction of the source, or its snapshot.
type Transaction struct {
	// Bookmark is the place after it. Save it with the transaction's effects.
	Bookmark Bookmark
	// Position is its place in the source's log, as 0x and 20 hexadecimal digits.
	// Positions compare as text, and never fall within an epoch. That of a load
	// is where the tables were as it leaves them, or empty if that is not known.
	Position string
	// Time is when it committed, or when the snapshot began.
	Time time.Time
	// Load is set for the snapshot, which is complete when it has been iterated.
	// If the snapshot was interrupted, the load may have a row more than once,
	// and ends with the changes that make its rows consistent. Apply each over
	// the earlier ones of its key.
	Load bool
	// Epoch grows whenever the source does not go on from where it was, as after
	// a reset of its offsets.
	Epoch int64
	// NewEpoch is set on the first transaction after the consumer has crossed
	// from one epoch into another. Changes may have been skipped or repeated
	// between the two. If Load is set too, it replaces all that came before.
	NewEpoch bool
	// Count is how many changes [Transaction.Changes] yields.
	Count int64

	consumer *Consumer
	listing  *listing
}

// A Change is one row's change, a truncation, or a logical message.
type Change struct {
	// Table is the source's table, such as "public.item". A message has none.
	Table string
	// Op is "r" (read by a snapshot), "c", "u", "d", "t" (truncate) or "m" (message).
	Op string
	// Records are as they stand in Kafka, after transforms. Most changes have
	// one. By default a delete has a tombstone too, and a change of key is a "u"
	// with a delete, a tombstone and a create. There is none if the connector
	// dropped them. They may be kept, though each holds on to its batch's memory.
	Records []*kgo.Record
}

// Changes yields the transaction's changes in their order. It fetches as it
// goes, so a transaction of any size takes bounded memory. The caller may stop
// early, and each call starts from the first change.
//
// An error ends the iteration, and the transaction is then incomplete: undo
// what was done for it. It wraps [ErrRemoved] or [ErrGap] if Kafka no longer has
// a part of it. Brokers that are away are waited for until ctx is done.
func (t *Transaction) Changes(ctx context.Context) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		c := t.consumer
		for changes, err := range c.sequence.pieces(ctx, t.listing) {
			if err != nil {
				yield(Change{}, c.trail.wrap(err))
				return
			}
			for i := range changes {
				if c.sequence.topics.touches(changes[i]) {
					if change, err := c.resolve(ctx, changes[i:]); !yield(change, err) || err != nil {
						return
					}
				}
			}
		}
	}
}

// resolve gets the records of the first change. The others say what else to fetch.
func (c *Consumer) resolve(ctx context.Context, changes []format.Change) (Change, error) {
	if err := ctx.Err(); err != nil {
		return Change{}, err
	}
	listed := changes[0]
	change := Change{Table: listed.Table, Op: string([]byte{listed.Op}), Records: make([]*kgo.Record, 0, len(listed.Records))}
	for _, ref := range listed.Records {
		if !c.sequence.topics.has(ref) {
			continue
		}
		record, err := c.records.cache.take(ref)
		if record == nil && err == nil {
			record, err = c.records.fetch(ctx, ref, c.sequence.upcoming(changes))
		}
		if err == nil && c.decode != nil {
			record, err = c.decoded(ctx, *record)
		}
		if err != nil {
			return Change{}, err
		}
		change.Records = append(change.Records, record)
	}
	return change, nil
}

func (c *Consumer) decoded(ctx context.Context, r kgo.Record) (*kgo.Record, error) {
	if err := c.decode(ctx, &r); err != nil {
		return nil, fmt.Errorf("decode the record at %s/%d@%d: %w", r.Topic, r.Partition, r.Offset, err)
	}
	return &r, nil
}
