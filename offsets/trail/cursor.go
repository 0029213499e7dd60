package trail

import (
	"fmt"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A cursor is a reader's place in a trail. It decides which parts of an entry
// are new, and does no I/O. A copy that is given the entries from its offset on
// decides as the original did, which is what bookmarks and second readings rest on.
type cursor struct {
	// offset is where to read on. No entry before it lists anything after at.
	offset int64
	epoch  int64
	// at is the latest position seen in the epoch.
	at      format.Position
	footing footing
}

// A footing says how far a cursor's epoch and position can be trusted.
type footing uint8

const (
	// following has seen everything from the end of a transaction on.
	following footing = iota
	// atHead has seen no entry, and is content with the oldest that is left.
	atHead
	// atTail has seen no entry, and must miss none from its offset on.
	atTail
	// joining has come in within a transaction, and passes over the rest of it.
	joining
	// doubting was following when offsets ahead of it expired. They may have held
	// only repeats or transaction markers; the next new entry tells.
	doubting
)

// A step is a piece that a cursor has not seen before, or the start of an epoch.
type step struct {
	format.Piece
	// opensEpoch is set on a step with no piece, when one epoch gives way to another.
	opensEpoch bool
	// before yields the step again, and after what follows it.
	before, after cursor
}

// admit moves past an entry, and appends its steps. The entry is at offset, and
// no other is before next. After an error the cursor has not moved.
func (c *cursor) admit(steps []step, e format.Entry, offset, next int64) ([]step, error) {
	var start format.Position
	switch {
	case c.footing == atHead || c.footing == atTail:
		c.epoch, c.at, c.footing = e.Epoch, e.Previous, joining
		if e.Previous.Closed || e.Previous == start {
			c.footing = following
		}
	case e.Epoch < c.epoch: // from a worker that has been replaced
		c.offset = next
		return steps, nil
	case c.footing == doubting && (e.Epoch > c.epoch || e.Previous.Compare(c.at) > 0):
		return steps, expiredError()
	case e.Epoch > c.epoch && e.Previous != start, e.Epoch == c.epoch && e.Previous.Compare(c.at) > 0:
		return steps, gapError(fmt.Sprintf("the entry at offset %d follows %s, but the last that this consumer saw is %s",
			offset, describe(e.Epoch, e.Previous), describe(c.epoch, c.at)))
	case e.Epoch > c.epoch:
		*c = cursor{offset: offset, epoch: e.Epoch}
		steps = append(steps, step{opensEpoch: true})
	}

	c.offset = offset
	for i, p := range e.Pieces {
		if p.End().Compare(c.at) <= 0 {
			continue
		}
		if p.Start.Log == c.at.Log && p.Start.Commit == c.at.Commit && p.Start.Count < c.at.Count {
			p.Changes, p.Start.Count = p.Changes[c.at.Count-p.Start.Count:], c.at.Count
		}
		before := *c
		if c.at = p.End(); i == len(e.Pieces)-1 {
			c.offset = next
		}
		if before.footing != joining || p.Closes {
			c.footing = following
		}
		if before.footing != joining {
			steps = append(steps, step{Piece: p, before: before, after: *c})
		}
	}
	c.offset = next
	return steps, nil
}

// expire moves to the oldest offset that the trail still has.
func (c *cursor) expire(oldest int64) error {
	switch c.footing {
	case atTail, joining:
		return expiredError()
	case following:
		c.footing = doubting
	}
	c.offset = oldest
	return nil
}

// exhausted is told that the trail has no more entries, and so none that could
// lift a doubt.
func (c *cursor) exhausted() error {
	if c.footing == doubting {
		return expiredError()
	}
	return nil
}

func describe(epoch int64, p format.Position) string {
	if !p.Log {
		return fmt.Sprintf("row %d of snapshot run %d in epoch %d", p.Count, p.Commit.Low, epoch)
	}
	return fmt.Sprintf("change %d of transaction %s in epoch %d", p.Count, p.Commit, epoch)
}
