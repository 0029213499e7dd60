package sqlserver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/mstypes"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
)

// A plan makes events of the rows of one layout. Snapshot and stream share it.
type plan struct {
	events    *capture.Table
	described *capture.TableDescription
	// columns are those that events need, and selected the same for a query.
	columns  []column
	selected []tsql.Column
}

type column struct {
	mstypes.Mapping
	slot            int
	ordinal         int64
	inKey           bool
	isLOB, isOldLOB bool
}

func (r *reader) plan(id capture.TableID, l layout) (*plan, error) {
	var names []string
	var key []int
	for _, c := range l.columns {
		names = append(names, c.Name)
	}
	for _, name := range l.key {
		if i := l.index(name); i >= 0 {
			key = append(key, i)
		}
	}
	selection, err := r.rules.Select(id, names, key)
	if err != nil {
		return nil, err
	}
	mappings, columns := make([]mstypes.Mapping, len(names)), make([]capture.Column, len(names))
	for i, c := range l.columns {
		mappings[i] = mstypes.Map(r.cfg, r.log, id.String(), c.Column)
		switch columns[i] = mappings[i].Column; {
		case !selection.Needs(i):
		case columns[i].Schema == nil && slices.Contains(selection.Key, i):
			return nil, fmt.Errorf("key column %s of %s is a %s, which events leave out, so different rows would share a key; name another key in message.key.columns", c.Name, id, c.Type.Name)
		case columns[i].Schema == nil:
			r.warnOnce("A column's type has no form in Debezium's events, so they leave it out", "table", id.String(), "column", c.Name, "type", c.Type.Name)
		case c.Computed:
			r.warnOnce("The server does not capture the value of a computed column, so only a snapshot has it", "table", id.String(), "column", c.Name)
		case c.Type.HasCodePage() && r.database.collation != "" && c.Type.Collation != r.database.collation:
			r.warnOnce("A column's collation is not the database's, so the capture job may damage text that is not ASCII; make the column nvarchar", "table", id.String(), "column", c.Name)
		}
	}
	p := &plan{described: l.describe()}
	if p.events, err = r.rules.Plan(id, columns, selection, sourceBlock); err != nil {
		return nil, err
	}
	read := slices.Concat(p.events.ConditionColumns(), p.events.DerivedFrom())
	for i, c := range l.columns {
		if c.Computed && slices.Contains(read, c.Name) {
			return nil, fmt.Errorf("a rule reads column %s of %s, which is computed, and so is null in every change; write its expression out in the rule", c.Name, id)
		}
		if slot := p.events.Slot(i); slot >= 0 {
			p.columns = append(p.columns, column{mappings[i], slot, c.ordinal, slices.Contains(selection.Key, i), c.Type.IsLOB(), c.Type.IsOldLOB()})
			p.selected = append(p.selected, tsql.Column{Name: c.Name, AsText: c.Type.NeedsCast()})
		}
	}
	return p, r.warnOfUncaptured(id, l.uncaptured)
}

func (r *reader) warnOfUncaptured(id capture.TableID, names []string) error {
	wanted, err := r.rules.Select(id, names, nil)
	for _, i := range wanted.Value {
		r.warnOnce("A capture instance lacks a column, and so do its events. To add it, make a second instance",
			"table", id.String(), "column", names[i], "with", enableTable(id)+", @capture_instance = "+tsql.Text(id.Schema+"_"+id.Name+"_v2"))
	}
	return err
}

func enableTable(id capture.TableID) string {
	return "EXEC sys.sp_cdc_enable_table @source_schema = " + tsql.Text(id.Schema) + ", @source_name = " + tsql.Text(id.Name) + ", @role_name = NULL"
}

// decode makes a row of cells, one for each of the plan's columns.
func (p *plan) decode(e *capture.Emitter, cells conn.Row) (row []envelope.Value, err error) {
	row = e.NewRow(p.events)
	for i := range p.columns {
		switch c := &p.columns[i]; {
		case cells[i] != nil:
			if row[c.slot], err = c.Decode(cells[i], e.Arena()); errors.Is(err, mstypes.ErrOtherType) {
				return nil, startOver{fmt.Errorf("column %s of %s: %w", c.Name, p.events.ID, err)}
			} else if err != nil {
				return nil, capture.BadChange{Err: fmt.Errorf("a row of %s: column %s: %w", p.events.ID, c.Name, err)}
			}
		case !c.Schema.Optional: // as in a computed or dropped column
			row[c.slot] = envelope.Absent(c.Filler)
		}
	}
	return row, nil
}

// decodeOld makes the row before a delete, or before an update with its mask and its new
// cells. Change tables leave large values out of it.
func (p *plan) decodeOld(e *capture.Emitter, cells conn.Row, mask []byte, after conn.Row) ([]envelope.Value, error) {
	for i := range p.columns {
		if c := &p.columns[i]; c.isLOB && cells[i] == nil && after != nil && !hasChanged(mask, c.ordinal) {
			cells[i] = after[i]
		}
	}
	row, err := p.decode(e, cells)
	for i := 0; i < len(p.columns) && err == nil; i++ {
		if c := &p.columns[i]; c.isOldLOB && cells[i] == nil && (after == nil || hasChanged(mask, c.ordinal)) {
			row[c.slot] = envelope.Absent(c.Filler)
		}
	}
	return row, err
}

// hasChanged reads an update mask, in which ordinal 1 is the lowest bit of the last byte.
func hasChanged(mask []byte, ordinal int64) bool {
	i := int64(len(mask)) - 1 - (ordinal-1)/8
	return ordinal < 1 || i < 0 || mask[i]&(1<<((ordinal-1)%8)) != 0
}
