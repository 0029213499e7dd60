package mysql

import (
	"context"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// A binding is what is known of a table map, and is kept in it.
type binding struct {
	captured bool
	// layout holds while the definitions are at this revision. It is nil for rows
	// that are left out.
	layout   *layout
	revision int
}

func (s *streamer) bindingOf(wire *binlog.TableMap) (*binding, error) {
	b, ok := wire.Plan.(*binding)
	if ok {
		return b, nil
	}
	captured, err := s.captures(ddl.Name{Database: wire.Database, Table: wire.Name})
	if err != nil {
		return nil, err
	}
	b = &binding{captured: captured, revision: -1}
	wire.Plan = b
	return b, nil
}

// layoutOf returns nil for a table whose rows are left out.
func (s *streamer) layoutOf(ctx context.Context, wire *binlog.TableMap) (*layout, error) {
	b, err := s.bindingOf(wire)
	if err != nil {
		return nil, err
	} else if !b.captured {
		s.emitter.Filtered()
		return nil, nil
	} else if b.revision == s.revision {
		return b.layout, nil
	}
	name := ddl.Name{Database: wire.Database, Table: wire.Name}
	l, err := s.fit(ctx, name, wire)
	if is[capture.BadChange](err) && s.mode.repairs {
		s.log.Warn("Taking today's definition of a table, as snapshot.mode asks", "table", name.String(), "cause", err)
		l, err = s.repair(ctx, name, wire)
	}
	if is[capture.BadChange](err) {
		err = fmt.Errorf("the rows of table %s at %v cannot be decoded: %w. If it has not been altered since, set snapshot.mode=recovery; otherwise stop the connector and delete its offsets", name, s.stamp.at, err)
	}
	if err = s.emitter.Tolerate(err, unknownTables.Get(s.cfg)); err != nil {
		return nil, err
	}
	b.layout, b.revision = l, s.revision
	return l, nil
}

func (s *streamer) fit(ctx context.Context, name ddl.Name, wire *binlog.TableMap) (*layout, error) {
	tb, err := s.tableOf(ctx, name)
	if tb == nil {
		return nil, err
	}
	l, err := tb.fit(wire, s.server.Server)
	if err != nil {
		return nil, capture.BadChange{Err: fmt.Errorf("%w, as after DDL that was not logged", err)}
	}
	return l, nil
}

// tableOf returns the plan of a captured table, or nil for a sequence.
func (s *streamer) tableOf(ctx context.Context, name ddl.Name) (*table, error) {
	def := s.definitions.catalog.Table(name)
	if def == nil || def.Unknown != "" {
		return nil, capture.BadChange{Err: fmt.Errorf("its definition is not known: %s", whyUnknown(def))}
	} else if def.Sequence {
		return nil, nil
	}
	if tb := s.tables[def.Name]; tb != nil && tb.def == def {
		return tb, nil
	}
	tb, err := s.plan(ctx, def)
	if err == nil {
		s.tables[def.Name] = tb
	}
	return tb, err
}

func (s *streamer) repair(ctx context.Context, name ddl.Name, wire *binlog.TableMap) (*layout, error) {
	text, err := s.showTable(ctx, name)
	if isGone(err) {
		return nil, capture.BadChange{Err: err}
	} else if err != nil {
		return nil, err
	}
	catalog := s.definitions.catalog
	shown{name: name, text: text}.addTo(catalog, s.server)
	change := ddl.Change{Op: ddl.CreateTable, Name: name, Table: catalog.Table(name), DDL: text}
	s.noteChanges([]ddl.Change{change})
	s.tx.records = append(s.tx.records, s.describe(change))
	return s.fit(ctx, name, wire)
}

// publishRows takes the rows of an event that lies at a place. Its ordinal is given
// apart, since an event that was held back no longer has it.
func (s *streamer) publishRows(ctx context.Context, e *binlog.Event, at binlog.Position, ordinal int64) error {
	if s.skips[e.Rows.Op] {
		return nil
	}
	s.stampEvent(e, at)
	l, err := s.layoutOf(ctx, e.Table)
	if l == nil {
		return err
	}
	for m := (mark{event: ordinal, rows: 1}); e.Rows.More(); m.rows++ {
		before, after, err := e.Rows.Next()
		if err != nil {
			return fmt.Errorf("the event at %v: %w", at, err)
		}
		s.stamp.row = m.rows - 1
		if s.tracker.has(m) {
			err = s.repeatRow(ctx, l, m, before, after)
		} else if err = s.sendIfFull(ctx); err == nil {
			if err = s.publishRow(l, before, after); err != nil {
				err = s.tolerate(err)
			}
			if err == nil {
				s.advance(m)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// repeatRow takes a row that an earlier task has published. It still counts towards
// its transaction, and Debezium may have stopped between its records.
func (s *streamer) repeatRow(ctx context.Context, l *layout, m mark, before, after []binlog.Cell) (err error) {
	doubtful := s.tracker.inherited && m == s.tracker.done && before != nil
	if !doubtful && !s.emitter.TracksTransactions() {
		return nil
	}
	if err := s.sendIfFull(ctx); err != nil {
		return err
	}
	if doubtful {
		err = s.emitter.Complete(ctx, func() error { return s.publishRow(l, before, after) })
	} else {
		s.emitter.Mute(true)
		err = s.publishRow(l, before, after)
		s.emitter.Mute(false)
	}
	if is[capture.BadChange](err) {
		return nil
	}
	return err
}

func (s *streamer) publishRow(l *layout, oldImage, newImage []binlog.Cell) (err error) {
	e := s.emitter
	var before, after []envelope.Value
	if l.current(oldImage) != nil {
		before = e.NewRow(l.events)
		err = l.decode(before, oldImage, nil, e.Arena())
	}
	if l.current(newImage) != nil && err == nil {
		after = e.NewRow(l.events)
		err = l.decode(after, newImage, oldImage, e.Arena())
	}
	if err != nil {
		return capture.BadChange{Err: fmt.Errorf("the change of table %s at %v: %w", l.def.Name, s.stamp.at, err)}
	}
	if err := s.reloads.SeeChange(l.events, before, after); err != nil {
		return err
	}
	s.nameTransaction()
	switch source := s.source(&s.stamp, l.def.Name); {
	case before != nil && after != nil:
		e.Update(l.events, before, after, source)
	case before != nil:
		e.Delete(l.events, before, source)
	case after != nil:
		e.Insert(l.events, after, source)
	}
	return e.Refused()
}
