package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
)

// watchRelation tells what the latest relation message of a table shows.
func (s *streamer) watchRelation(ctx context.Context, oid uint32, at lsn) error {
	w := s.watch
	m, ok := w.untold[oid]
	if !ok {
		return nil
	}
	delete(w.untold, oid)
	tb, known := s.relations.byOID[oid], w.book.Table(int64(oid))
	if tb == nil {
		return nil
	} else if ok, err := w.book.Watches(tb.id); !ok || err != nil {
		return err
	}
	// The catalog may be ahead of the log, and the trigger's messages never are.
	if w.triggered && known != nil && known.ID == tabledef.Name(tb.id) && isAsSent(known, m) && !w.book.IsAhead(int64(oid), uint64(s.tracker.commitAt)) {
		return nil
	}
	namesake := uint32(w.book.Find(tabledef.Name(tb.id)))
	today, err := s.catalog.describe(ctx, oid, namesake)
	if err != nil {
		return err
	}
	table, err := s.reconstruct(ctx, m, tb, known, today[oid])
	if err != nil {
		return err
	}
	updates := []tabledef.Update{{Object: int64(oid), Table: table}}
	if namesake != 0 && namesake != oid { // which has given the name up
		gone := tabledef.Update{Object: int64(namesake)}
		if d := today[namesake]; d != nil && d.id() != tb.id {
			gone.Table = new(*w.book.Table(gone.Object))
			gone.Table.ID = tabledef.Name(d.id())
		}
		updates = append(updates, gone)
	}
	return s.tellInTransaction(updates, capture.DDL{Origin: capture.OriginCatalog}, at)
}

func nativeType(c pgoutput.Column) string { return fmt.Sprint(c.Type, "/", c.TypMod) }

func isAsSent(t *tabledef.Table, m pgoutput.Relation) bool {
	return slices.EqualFunc(t.Columns, m.Columns, func(c tabledef.Column, sent pgoutput.Column) bool {
		return c.Name == sent.Name && c.Native == nativeType(sent)
	})
}

// reconstruct gives a table as it was when its message was written. known and d may be nil.
func (s *streamer) reconstruct(ctx context.Context, m pgoutput.Relation, tb *table, known *tabledef.Table, d *described) (*tabledef.Table, error) {
	today := &tabledef.Table{}
	if d != nil {
		today = s.sent(s.watch.traits, d)
	}
	if known == nil {
		known = &tabledef.Table{}
	}
	table := &tabledef.Table{ID: tabledef.Name(tb.id), Columns: recognise(m, known, today)}
	for i := range table.Columns {
		if c, sent := &table.Columns[i], m.Columns[i]; c.Type == "" {
			name, err := s.catalog.spell(ctx, sent.Type, sent.TypMod)
			if c.Type = name; err != nil {
				return nil, err
			} else if name == "???" { // it has been dropped
				c.Type = s.relations.types[sent.Type].Name
			}
		}
	}
	for _, i := range tb.ownKey {
		table.Key = append(table.Key, tb.columns[i].Name)
	}
	return table, nil
}

// recognise finds the columns of a message, which has only their names and types, in an
// earlier and a later definition. A Type is left empty if neither has it.
func recognise(m pgoutput.Relation, known, today *tabledef.Table) (columns []tabledef.Column) {
	numbered := func(t *tabledef.Table, number int64) (c tabledef.Column) {
		if i := slices.IndexFunc(t.Columns, func(c tabledef.Column) bool { return c.Number == number && number != 0 }); i >= 0 {
			c = t.Columns[i]
		}
		return c
	}
	for i, number := range numberColumns(m, known, today) {
		sent, was, now := m.Columns[i], numbered(known, number), numbered(today, number)
		if j := known.Index(sent.Name); was.Name == "" && j >= 0 && known.Columns[j].Number == 0 {
			was = known.Columns[j]
		}
		c := tabledef.Column{Nullable: now.Nullable || now.Name == ""}
		switch native := nativeType(sent); native {
		case now.Native:
			c = now
		case was.Native:
			c = was
		}
		// NOT NULL may have been set after these rows, and so is left to the poll. It may have been
		// dropped after them too, which does no harm.
		c.Nullable = (c.Nullable || was.Nullable) && (!sent.InIdentity || m.Identity == 'f')
		c.Number, c.Name, c.Native = number, sent.Name, nativeType(sent)
		columns = append(columns, c)
	}
	return columns
}

// numberColumns goes by what cannot be otherwise: numbers rise within a table and are never
// used again, so a column that was there before and still is must be in the message.
func numberColumns(m pgoutput.Relation, known, today *tabledef.Table) []int64 {
	numbers := make([]int64, len(m.Columns))
	isSent := func(name string) bool {
		return slices.ContainsFunc(m.Columns, func(c pgoutput.Column) bool { return c.Name == name })
	}
	has := func(t *tabledef.Table, number int64) bool {
		return slices.ContainsFunc(t.Columns, func(c tabledef.Column) bool { return c.Number == number })
	}
	isToday, last := isAsSent(today, m), int64(0)
	for i, sent := range m.Columns {
		renamed := slices.IndexFunc(known.Columns, func(c tabledef.Column) bool { return c.Number > last && !isSent(c.Name) && has(today, c.Number) })
		switch was, now := known.Index(sent.Name), today.Index(sent.Name); {
		case isToday:
			numbers[i] = today.Columns[i].Number
		case was >= 0 && known.Columns[was].Number > last:
			numbers[i] = known.Columns[was].Number
		case renamed >= 0:
			numbers[i] = known.Columns[renamed].Number
		case now >= 0 && today.Columns[now].Number > last && !has(known, today.Columns[now].Number):
			numbers[i] = today.Columns[now].Number
		}
		last = max(last, numbers[i])
	}
	return numbers
}
