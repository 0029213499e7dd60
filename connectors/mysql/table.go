package mysql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/envelope"
)

// A table is the plan for the rows of one definition of a captured table. The
// snapshot and the stream make theirs in the same way.
type table struct {
	def     *ddl.Table
	events  *capture.Table
	columns []column // those that events need
}

type column struct {
	*mytypes.Mapping
	index, slot int // in the definition, and in a row
	inKey       bool
}

func (t *task) plan(ctx context.Context, def *ddl.Table) (*table, error) {
	var names []string
	var indexes, ownKey []int
	for i, c := range def.Columns {
		if !c.Hidden {
			names, indexes = append(names, c.Name), append(indexes, i)
		}
	}
	for _, name := range t.keyOf(def) {
		if i := slices.Index(indexes, def.ColumnIndex(name)); i >= 0 {
			ownKey = append(ownKey, i)
		}
	}
	selection, err := t.rules.Select(idOf(def.Name), names, ownKey)
	if err != nil {
		return nil, fmt.Errorf("select the columns of %s: %w", def.Name, err)
	}
	mappings, described := make([]*mytypes.Mapping, len(names)), make([]capture.Column, len(names))
	for i := range names {
		if selection.Needs(i) {
			if mappings[i], err = t.types.Map(ctx, def.Name, &def.Columns[indexes[i]]); err != nil {
				return nil, err
			}
			described[i] = mappings[i].Column
		}
	}
	tb := &table{def: def}
	if tb.events, err = t.rules.Plan(idOf(def.Name), described, selection, t.sourceBlock); err != nil {
		return nil, err
	}
	for i, m := range mappings {
		if m != nil {
			tb.columns = append(tb.columns, column{m, indexes[i], tb.events.Slot(i), slices.Contains(selection.Key, i)})
		}
	}
	return tb, nil
}

// keyOf names the columns of a table's own key, as key.fallback asks.
func (t *task) keyOf(def *ddl.Table) []string {
	if !t.rules.StrictKeys() || def.PrimaryKey() != nil {
		return def.Debezium.Key
	}
	for _, index := range def.Indexes {
		var names []string
		for _, part := range index.Parts {
			if i := def.ColumnIndex(part.Column); i >= 0 && !def.Columns[i].Nullable && !def.Columns[i].Hidden {
				names = append(names, part.Column)
			}
		}
		if index.Unique && len(names) == len(index.Parts) {
			return names
		}
	}
	return nil
}

func whyUnknown(def *ddl.Table) string {
	if def == nil {
		return "no statement that created it has been seen"
	}
	return def.Unknown
}

func errUnreadable(name ddl.Name, def *ddl.Table) error {
	return fmt.Errorf("spoor cannot read the definition of %s: %s; leave the table out of the lists", name, whyUnknown(def))
}

// decodeSelected makes a row of a query's cells. fields has the place of each column among them, or -1.
func (tb *table) decodeSelected(e *capture.Emitter, fields []int, cells [][]byte) (row []envelope.Value, err error) {
	row, a := e.NewRow(tb.events), e.Arena()
	for i := range tb.columns {
		switch c, field := &tb.columns[i], fields[i]; {
		case field < 0:
			row[c.slot] = envelope.Absent(c.Filler)
		case cells[field] == nil && !c.Schema.Optional:
			err = errNull
		case cells[field] != nil:
			row[c.slot], err = c.FromText(a.Copy(cells[field]), a)
		}
		if err != nil {
			return nil, capture.BadChange{Err: fmt.Errorf("a row of %s: column %s: %w", tb.def.Name, tb.columns[i].Name, err)}
		}
	}
	return row, nil
}

// A layout is a table's plan for one table map.
type layout struct {
	*table
	cells []cellReader // for each of the table's columns
	// rowEnd is the column that tells a versioned table's current rows from its
	// history, or -1.
	rowEnd int
}

type cellReader struct {
	decode      mytypes.Decoder
	index, slot int
	nullable    bool
	// borrows is set unless the value is made of the cell's bits.
	borrows bool
}

// fit checks a plan against all that a table map says.
func (tb *table) fit(wire *binlog.TableMap, server ddl.Server) (*layout, error) {
	flavor := conn.MySQL
	if server.MariaDB {
		flavor = conn.MariaDB
	}
	columns := tb.def.Columns
	if extra := len(wire.Columns) - len(columns); extra < 0 || extra > tb.def.MaxExtraColumns(server) {
		return nil, fmt.Errorf("its definition has %d columns, and the binlog %d", len(columns), len(wire.Columns))
	}
	details, err := wire.Details(flavor)
	if err != nil {
		return nil, err
	}
	l := &layout{table: tb, rowEnd: slices.IndexFunc(columns, func(c ddl.Column) bool { return c.RowEnd })}
	for i, c := range columns {
		if wire.SetFraction(i, c.Scale); !c.Hidden && len(details.Names) > i && !strings.EqualFold(details.Names[i], c.Name) {
			return nil, fmt.Errorf("column %d is defined as %s, and the binlog calls it %s", i+1, c.Name, details.Names[i])
		}
	}
	for _, c := range tb.columns {
		w := wire.Columns[c.index]
		decode, err := c.FromLog(w)
		if err != nil {
			return nil, err
		}
		isInteger := slices.Contains([]binlog.ColumnType{binlog.TypeTiny, binlog.TypeShort, binlog.TypeInt24, binlog.TypeLong, binlog.TypeLongLong}, w.Type)
		if isInteger && details.Unsigned != nil && flavor == conn.MySQL && details.Unsigned[c.index] != columns[c.index].Unsigned {
			return nil, fmt.Errorf("the definition and the binlog differ on whether column %s is unsigned", c.Name)
		}
		if defined := columns[c.index].Charset; defined != "" && details.Collations != nil && flavor == conn.MySQL {
			if logged := server.CharsetOfCollation(int(details.Collations[c.index])); logged != "" && logged != defined {
				return nil, fmt.Errorf("column %s is defined in character set %s, and the binlog has %s", c.Name, defined, logged)
			}
		}
		l.cells = append(l.cells, cellReader{decode: decode, index: c.index, slot: c.slot, nullable: c.Schema.Optional, borrows: !isInteger})
	}
	return l, nil
}

var (
	errNull   = errors.New("it is null, which its definition does not allow")
	errAbsent = errors.New("the binlog lacks it, because the session had a binlog_row_image other than FULL. Keep every client from setting that. " + skipCure)
)

const skipCure = "To read the tables again, stop the connector and delete its offsets; to go on without this change, set event.processing.failure.handling.mode=warn"

// decode fills a row. old is the image before, for one after an update.
func (l *layout) decode(row []envelope.Value, image, old []binlog.Cell, a *envelope.Arena) (err error) {
	for i := range l.cells {
		c := &l.cells[i]
		switch cell := &image[c.index]; {
		case cell.State == binlog.Present && c.borrows:
			row[c.slot], err = c.decode(a.Copy(cell.Data), a)
		case cell.State == binlog.Present:
			row[c.slot], err = c.decode(cell.Data, a)
		case cell.State == binlog.Null && c.nullable:
		case cell.State == binlog.Null:
			err = errNull
		case cell.State == binlog.Diff && old != nil && old[c.index].State == binlog.Present:
			row[c.slot], err = mytypes.PatchJSON(old[c.index].Data, cell.Data, a)
		default:
			err = errAbsent
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", l.columns[i].Name, err)
		}
	}
	return nil
}

// current returns nil for an image that is a versioned table's history. A current
// row ends at the greatest time or transaction number that the server has.
func (l *layout) current(image []binlog.Cell) []binlog.Cell {
	if l.rowEnd < 0 || image == nil || image[l.rowEnd].State != binlog.Present {
		return image
	}
	const neverAfterFirstByte, noTransaction = "\xff\xff\xff\x0f\x42\x3f", "\xff\xff\xff\xff\xff\xff\xff\xff"
	if end := image[l.rowEnd].Data; bytes.HasSuffix(end, []byte(neverAfterFirstByte)) && end[0]&0x7f == 0x7f || string(end) == noTransaction {
		return image
	}
	return nil
}
