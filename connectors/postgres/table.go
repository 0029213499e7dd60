package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
	"github.com/spoorcdc/spoor/envelope"
)

// A table is the plan for the rows of one definition of a captured table. The
// snapshot and the stream make theirs in the same way.
type table struct {
	id      capture.TableID
	columns []column
	ownKey  []int // without message.key.columns
	// partial is set for a root whose identity is FULL while that of a partition
	// is not. Such a partition's old rows claim to be whole, and hold only its key.
	partial bool

	selection capture.Selection
	events    *capture.Table
	reselects []reselection
}

type column struct {
	pgtypes.Column
	inIdentity bool
	lenient    bool // its enum has labels that the catalog no longer knows

	// Unless slot is -1:
	slot    int
	mapping *pgtypes.Mapping
	decode  func(text []byte, a *envelope.Arena) (envelope.Value, error)
}

func (t *table) indexOf(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
}

// indexesOf is nil unless the table has all the columns.
func (t *table) indexesOf(names []string) []int {
	var indexes []int
	for _, name := range names {
		if indexes = append(indexes, t.indexOf(name)); t.indexOf(name) < 0 {
			return nil
		}
	}
	return indexes
}

// plan compiles a table from its columns and own key.
func (t *task) plan(ctx context.Context, tb *table) (err error) {
	if err := t.selectColumns(tb); err != nil {
		return err
	}
	described := make([]capture.Column, len(tb.columns))
	for i := range tb.columns {
		c := &tb.columns[i]
		if described[i].Name = c.Name; !tb.selection.Needs(i) {
			continue
		}
		if !slices.Contains(tb.selection.Value, i) {
			// Debezium's stream knows neither of a key column that the value leaves
			// out, and the key's schema is part of what chooses its partition.
			c.NotNull, c.Default = false, ""
		}
		if c.mapping, err = t.types.Map(ctx, c.Column); err != nil {
			return fmt.Errorf("map column %s of %s: %w", c.Name, tb.id, err)
		}
		if m := c.mapping; m != nil {
			described[i] = capture.Column{Name: c.Name, Schema: m.Schema, IsText: m.IsText, Length: m.DriverLength, TypeName: m.TypeName, SourceParams: m.SourceParams}
			if c.decode = m.Decode; c.lenient {
				c.decode = m.Lenient
			}
		} else {
			t.log.Warn("Events leave out a column, because Debezium has no schema for its type; set include.unknown.datatypes=true to get its text as bytes",
				"table", tb.id.String(), "column", c.Name)
		}
	}
	if tb.events, err = t.rules.Plan(tb.id, described, tb.selection, sourceBlock); err != nil {
		return err
	}
	for i := range tb.columns {
		tb.columns[i].slot = tb.events.Slot(i)
	}
	tb.reselects, err = planReselection(t.reselect, tb)
	return err
}

func (t *task) selectColumns(tb *table) (err error) {
	names := make([]string, len(tb.columns))
	for i, c := range tb.columns {
		names[i] = c.Name
	}
	if tb.selection, err = t.rules.Select(tb.id, names, tb.ownKey); err != nil {
		return fmt.Errorf("select the columns of %s: %w", tb.id, err)
	}
	return nil
}

// checkGenerated refuses a key that needs a generated column which the server
// does not send, and warns of any other.
func (t *task) checkGenerated(tb *table, today definition) error {
	var all, unsent []string
	for _, c := range today.columns {
		if all = append(all, c.name); c.generated && tb.indexOf(c.name) < 0 {
			unsent = append(unsent, c.name)
		}
	}
	if unsent == nil {
		return nil
	}
	var ownKey []int
	for _, name := range t.keyed(today).key {
		ownKey = append(ownKey, slices.Index(all, name))
	}
	wanted, err := t.rules.Select(tb.id, all, slices.DeleteFunc(ownKey, func(i int) bool { return i < 0 }))
	if err != nil {
		return err
	}
	for _, name := range unsent {
		if i := slices.Index(all, name); slices.Contains(wanted.Key, i) {
			return fmt.Errorf("key column %s of %s is generated, and the server does not send it; name other columns in message.key.columns, or from version 18 set publish_generated_columns = stored on the publication", name, tb.id)
		} else if slices.Contains(wanted.Value, i) {
			t.log.Warn("Events leave out a generated column, because the server does not send it", "table", tb.id.String(), "column", name)
		}
	}
	return nil
}

// checkIdentity warns of a key that an old row would not have.
func (t *task) checkIdentity(tb *table) {
	hasIdentity := slices.ContainsFunc(tb.columns, func(c column) bool { return c.inIdentity })
	for _, i := range tb.selection.Key {
		if hasIdentity && !tb.columns[i].inIdentity {
			t.log.Warn("A key column is not in its table's replica identity, so a change of key goes unseen and a delete will fail the task",
				"table", tb.id.String(), "column", tb.columns[i].Name, "cure", tb.identityCure())
			return
		}
	}
}

func (t *table) identityCure() string {
	if t.partial {
		return "ALTER TABLE ... REPLICA IDENTITY FULL on each partition of " + t.id.String()
	}
	return "ALTER TABLE " + quoteName(t.id.Schema, t.id.Name) + " REPLICA IDENTITY FULL"
}

// A misfit is a value that contradicts what the catalog says today. The row is
// right, so the plan gives way.
type misfit struct {
	column int
	null   bool // in a NOT NULL column; otherwise a label that the enum lacks
}

func (m misfit) Error() string { return fmt.Sprintf("column %d does not fit its plan", m.column+1) }

// value decodes one column, whose text is nil for NULL and must live in a.
func (t *table) value(i int, text []byte, a *envelope.Arena) (envelope.Value, error) {
	c := &t.columns[i]
	if text == nil {
		if c.NotNull {
			return envelope.Value{}, misfit{column: i, null: true}
		}
		return envelope.Value{}, nil
	}
	v, err := c.decode(text, a)
	if err == nil {
		return v, nil
	}
	if errors.Is(err, pgtypes.ErrStaleType) {
		return v, misfit{column: i}
	}
	return v, capture.BadChange{Err: fmt.Errorf("column %s: %w", c.Name, err)}
}

// refit plans a table anew, so that it takes the value of a misfit.
func (t *task) refit(ctx context.Context, tb *table, m misfit) error {
	c := &tb.columns[m.column]
	if m.null {
		// A default would be written in place of the null.
		c.NotNull, c.Default = false, ""
		return t.plan(ctx, tb)
	}
	before := c.mapping
	t.types.Forget()
	if err := t.plan(ctx, tb); err != nil {
		return err
	}
	if c.mapping != nil && c.mapping.Schema == before.Schema {
		c.lenient, c.decode = true, c.mapping.Lenient
	}
	return nil
}

// fieldsOf finds each column among a query's, and gives -1 for one that a
// user's statement leaves out.
func (t *table) fieldsOf(described []pgconn.FieldDescription) ([]int, error) {
	fields := make([]int, len(t.columns))
	for i, c := range t.columns {
		fields[i] = slices.IndexFunc(described, func(f pgconn.FieldDescription) bool { return f.Name == c.Name })
		if fields[i] < 0 && slices.Contains(t.selection.Key, i) {
			return nil, fmt.Errorf("its statement in snapshot.select.statement.overrides does not select key column %s", c.Name)
		}
	}
	return fields, nil
}

func (t *table) decodeSelected(row []envelope.Value, fields []int, values [][]byte, a *envelope.Arena) (err error) {
	for i := 0; i < len(t.columns) && err == nil; i++ {
		switch c := &t.columns[i]; {
		case c.slot < 0:
		case fields[i] < 0:
			row[c.slot] = envelope.Absent(c.mapping.Filler)
		case values[fields[i]] == nil:
			row[c.slot], err = t.value(i, nil, a)
		default:
			row[c.slot], err = t.value(i, a.Copy(values[fields[i]]), a)
		}
	}
	return err
}
