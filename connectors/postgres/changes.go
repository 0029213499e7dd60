package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/envelope"
)

// publishChange makes the events of an insert, an update or a delete.
func (s *streamer) publishChange(ctx context.Context, kind pgoutput.Kind, body []byte, at lsn) error {
	c, err := pgoutput.ParseChange(kind, body)
	if err != nil {
		return err
	}
	tb, err := s.relations.find(c.OID)
	if err != nil {
		return err
	} else if tb == nil {
		s.emitter.Filtered()
		return nil
	}
	for {
		if err = s.publishRows(ctx, tb, c, at); err == nil {
			return nil
		}
		m, ok := errors.AsType[misfit](err)
		if !ok {
			return s.tolerate(fmt.Errorf("the change of table %s at %s: %w", tb.id, at, err))
		}
		if err := s.awaitVisible(ctx, s.tracker.xid); err != nil {
			return err
		}
		if err := s.refit(ctx, tb, m); err != nil {
			return err
		}
	}
}

func (s *streamer) publishRows(ctx context.Context, tb *table, c pgoutput.Change, at lsn) (err error) {
	e := s.emitter
	if c.New == nil && tb.events.Skips(capture.OpDelete) {
		return nil
	}
	var before, after []envelope.Value
	if c.Old != nil {
		before = e.NewRow(tb.events)
		if err := tb.decodeOld(before, c.Old, c.OldIsKey, e.Arena()); err != nil {
			return err
		}
	}
	if c.New == nil {
		if !tb.events.KnowsKey(before) {
			return capture.BadChange{Err: fmt.Errorf("the log does not hold the key of the deleted row, because the replica identity does not cover it. For later deletes, run %s. %s",
				tb.identityCure(), skipCure)}
		}
		s.reloads.See(tb.events, before, nil)
		e.Delete(tb.events, before, s.stamp.source(e, tb.id, at))
		return nil
	}
	after = e.NewRow(tb.events)
	if err := tb.decodeNew(after, c, before, e.Arena()); err != nil {
		return err
	}
	if s.loadEnd != 0 && (before != nil || s.tracker.current.kind == pgoutput.KindInsert) { // as a row filter makes of one
		if err := s.reselectMoved(ctx, tb, c, after); err != nil {
			return err
		}
	}
	if tb.reselects != nil {
		if err := s.reselectColumns(ctx, tb, c, after); err != nil {
			return err
		}
	}
	if !tb.events.KnowsKey(after) {
		return capture.BadChange{Err: fmt.Errorf("the log does not hold the key of the updated row, because a key column is large and unchanged. For later updates, run %s. %s",
			tb.identityCure(), skipCure)}
	}
	if err := s.showReloads(tb, c, before, after); err != nil {
		return err
	}
	if s.tracker.current.kind == pgoutput.KindInsert {
		e.Insert(tb.events, after, s.stamp.source(e, tb.id, at))
	} else {
		e.Update(tb.events, before, after, s.stamp.source(e, tb.id, at))
	}
	return e.Refused()
}

const skipCure = "To get past this change, set event.processing.failure.handling.mode=warn, or name the identity's columns in message.key.columns"

func (t *table) columnsOf(tuple pgoutput.Tuple) (pgoutput.Cursor, error) {
	if tuple.Len() != len(t.columns) {
		return pgoutput.Cursor{}, fmt.Errorf("the server sent %d columns for a table that it defined with %d", tuple.Len(), len(t.columns))
	}
	return tuple.Columns(), nil
}

// decodeNew takes the values that an update left unchanged from before, where
// that has them.
func (t *table) decodeNew(row []envelope.Value, change pgoutput.Change, before []envelope.Value, a *envelope.Arena) error {
	cursor, err := t.columnsOf(a.Copy(change.New))
	var old pgoutput.Cursor
	if before != nil {
		old = change.Old.Columns()
	}
	for i := 0; i < len(t.columns) && err == nil; i++ {
		state, text := cursor.Next()
		oldState := pgoutput.Null
		if before != nil {
			oldState, _ = old.Next()
		}
		switch c := &t.columns[i]; {
		case c.slot < 0:
		case state != pgoutput.Unchanged:
			row[c.slot], err = t.value(i, text, a)
		// A value that is stored out of line is not null, so a null in the old tuple
		// stands for one that was not sent. What was sent may still decode as null.
		case oldState == pgoutput.Text:
			row[c.slot] = before[c.slot]
		default:
			row[c.slot] = envelope.Unchanged(c.mapping.Placeholder)
		}
	}
	return err
}

func (t *table) decodeOld(row []envelope.Value, tuple pgoutput.Tuple, keyOnly bool, a *envelope.Arena) error {
	cursor, err := t.columnsOf(a.Copy(tuple))
	for i := 0; i < len(t.columns) && err == nil; i++ {
		state, text := cursor.Next()
		switch c := &t.columns[i]; {
		case c.slot < 0:
		case state == pgoutput.Unchanged:
			row[c.slot] = envelope.Unchanged(c.mapping.Placeholder)
		case state == pgoutput.Null && (keyOnly || t.partial):
			row[c.slot] = envelope.Absent(c.mapping.Filler)
		default:
			row[c.slot], err = t.value(i, text, a)
		}
	}
	return err
}

func (s *streamer) publishTruncate(body []byte, at lsn) error {
	oids, err := pgoutput.ParseTruncate(body)
	if err != nil {
		return err
	}
	for _, oid := range oids {
		tb, err := s.relations.find(oid)
		if err != nil {
			return err
		}
		if tb != nil {
			s.reloads.SeeTruncation(tb.id)
			s.emitter.Truncate(tb.events, s.stamp.source(s.emitter, tb.id, at))
		}
	}
	return nil
}
