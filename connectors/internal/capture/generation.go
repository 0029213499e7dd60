package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

// What the ordered dialect keeps from one attempt to the next.
const (
	keyOrder    = "spoor_order"
	keyOrderLog = "spoor_order_log"
	orderLayout = "0x%04X%016X/%d/%d"

	generationKey = "generation"
)

// A generation is a stretch of one server's log. Its number leads source.lsn, which
// therefore grows also where the next server's positions are lower.
type generation struct {
	Number uint16 `json:"number"`
	Log    string `json:"log"`

	unsaved bool // the state topic lacks it
}

// ResumeOrder takes the stored offset, which may be nil, so that source.seq goes on
// inside its transaction.
func (e *Emitter) ResumeOrder(offset offsets.Offset) error {
	r := OffsetReader{Offset: offset}
	text, log := r.Text(keyOrder), r.Text(keyOrderLog)
	if !e.ordered || text == "" && r.Err == nil {
		return nil
	}
	o := &e.order
	if _, err := fmt.Sscanf(text, orderLayout, &o.at.High, &o.at.Low, &o.seq, &o.last); err != nil || r.Err != nil {
		return fmt.Errorf("the offset's %s or %s is damaged; stop the connector, and remove both from its offset", keyOrder, keyOrderLog)
	}
	if log != "" {
		o.generation = &generation{Number: o.at.High, Log: log}
	}
	return nil
}

// A Log is the one that a task is about to read.
type Log struct {
	// ID differs for any log that may have other transactions at the same positions.
	ID string
	// Restarted is set if it may be another all the same.
	Restarted bool
	// Failovers is the least generation.
	Failovers uint16
}

// FollowLog chooses the generation. It comes after [Emitter.ResumeOrder], and before the
// first batch. A database whose positions take all 80 bits has none.
func (e *Emitter) FollowLog(ctx context.Context, log Log) error {
	if !e.ordered {
		return nil
	}
	entries, err := e.out.State().Read(ctx)
	if err != nil {
		return err
	}
	var kept *generation
	if value := entries[generationKey]; value != nil {
		if err := json.Unmarshal(value, &kept); err != nil {
			return fmt.Errorf("the state topic's %s cannot be read; check trail.state.topic: %w", generationKey, err)
		}
	}
	next, err := nextGeneration(e.order.generation, kept, log)
	if e.order.generation = &next; next.Number != e.order.at.High {
		e.order.moveTo(offsets.Commit{})
	}
	return err
}

// nextGeneration takes what the offset and the state say, or nil. The state outlasts a
// reset of the offsets, and a connector with no trail has only its offset.
func nextGeneration(stored, kept *generation, log Log) (generation, error) {
	last := kept
	if last == nil || stored != nil && stored.Number > last.Number {
		last = stored
	}
	next := generation{Number: log.Failovers, Log: log.ID}
	switch {
	case last == nil:
	case last.Log == log.ID && !log.Restarted:
		next.Number = max(next.Number, last.Number)
	case last.Number == math.MaxUint16:
		return next, errors.New("source.lsn has no room for another failover; start a connector with another topic.prefix")
	default:
		next.Number = max(next.Number, last.Number+1)
	}
	next.unsaved = kept == nil || *kept != next
	return next, nil
}

// keepOrder comes before each batch is sent. A task's first has no records, and opens
// the state topic, so the generation is there before any event has it.
func (e *Emitter) keepOrder(ctx context.Context, offset offsets.Offset) error {
	o := &e.order
	if offset != nil {
		if offset[keyOrder] = fmt.Sprintf(orderLayout, o.at.High, o.at.Low, o.seq, o.last); o.generation != nil {
			offset[keyOrderLog] = o.generation.Log
		}
	}
	if o.generation == nil || !o.generation.unsaved || !e.hasSent {
		return nil
	}
	value, _ := json.Marshal(o.generation) // a number and a string cannot fail
	err := e.out.Flush(ctx)
	if err == nil {
		err = e.out.State().Write(ctx, connect.StateEntry{Key: generationKey, Value: value})
	}
	if o.generation.unsaved = err != nil && !errors.Is(err, connect.ErrNoState); o.generation.unsaved {
		// The batch may not go later either: its sender takes its offset for sent.
		e.refused = fmt.Errorf("keep the generation of source.lsn: %w", err)
		return e.refused
	}
	return nil
}
