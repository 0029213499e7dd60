package mysql

import (
	"context"
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

func (t *task) startDDL(ctx context.Context) error {
	return t.emitter.StartDDL(ctx, t.rules, capture.DDLSource{Block: t.sourceBlock, Define: func(id capture.TableID) *tabledef.Table {
		return t.described(t.definitions.catalog.Table(nameOf(id)))
	}})
}

// reportDDL publishes all that a statement gives: its DDL events, and then Debezium's.
func (s *streamer) reportDDL(ctx context.Context, e *binlog.Event, st statement) error {
	m := mark{e.Ordinal, wholeEvent}
	if !capture.DDLEvents.Get(s.cfg) || s.tracker.has(m) {
		return s.report(ctx, e, st)
	}
	records := len(s.emitter.Batch().Records)
	for _, change := range st.Changes {
		for _, d := range s.ddlOf(change) {
			if err := s.tell(d, st.text); err != nil {
				return err
			}
		}
	}
	told := len(s.emitter.Batch().Records) > records
	err := s.report(ctx, e, st)
	if told && !s.tx.lone { // a CREATE TABLE ... SELECT, which can be cut before its first row
		s.announce()
		s.advance(m)
	}
	return err
}

func (t *task) ddlOf(change ddl.Change) (events []capture.DDL) {
	isTable := func(def *ddl.Table) bool { return def != nil && !def.Sequence && !def.MaybeView }
	if change.Op == ddl.TruncateTable && isTable(change.Table) {
		table := t.described(change.Table)
		return []capture.DDL{{Before: table, After: table, Truncated: true}}
	}
	if change.Op == ddl.CreateTable || change.Table == nil { // CREATE OR REPLACE drops one too
		for _, old := range slices.DeleteFunc(slices.Clone(change.Old), func(def *ddl.Table) bool { return !isTable(def) }) {
			events = append(events, capture.DDL{Before: t.described(old)})
		}
	}
	switch after := t.described(change.Table); {
	case !isTable(change.Table):
	case change.Op == ddl.CreateTable:
		events = append(events, capture.DDL{After: after})
	case len(change.Old) == 1:
		renumber(after, change.Old[0], change.Origins)
		events = append(events, capture.DDL{Before: t.described(change.Old[0]), After: after})
	}
	return events
}

// renumber gives each column the number that it had in old, or else a new one.
func renumber(t *tabledef.Table, old *ddl.Table, origins map[string]string) {
	for i := range t.Columns {
		c := &t.Columns[i]
		was, edited := origins[c.Name]
		if !edited {
			was = c.Name
		}
		if c.Number = int64(old.ColumnIndex(was) + 1); c.Number == 0 {
			c.Number = int64(len(old.Columns) + 1 + i)
		}
	}
}

// tell publishes an event if its table has them under either name.
func (s *streamer) tell(d capture.DDL, text string) error {
	for _, table := range []*tabledef.Table{d.Before, d.After} {
		if table == nil {
			continue
		}
		captured, err1 := s.captures(nameOf(capture.TableID(table.ID)))
		selected, err2 := s.rules.HasDDLEvents(capture.TableID(table.ID))
		if err := errors.Join(err1, err2); err != nil {
			return err
		} else if captured && selected {
			d.Origin, d.Statements = capture.OriginLog, []string{text}
			return s.emitter.DDL(d, func(id capture.TableID) []envelope.Value {
				return s.source(&s.stamp, nameOf(id))
			})
		}
	}
	return nil
}
