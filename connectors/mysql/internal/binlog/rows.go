package binlog

import (
	"errors"
	"fmt"
)

// An Op is what happened to the rows of an event.
type Op uint8

// The operations.
const (
	Insert Op = iota
	Update
	Delete
)

// A State says what a cell holds.
type State uint8

// The states of a cell.
const (
	// Present cells have the value in Data.
	Present State = iota
	// Null cells are SQL's NULL.
	Null
	// Absent cells are left out of the image, under a binlog_row_image other than FULL.
	Absent
	// Diff cells have in Data the changes to the JSON value of the image before.
	Diff
)

// A Cell is one column of a row image.
type Cell struct {
	// Data lacks the length that the log puts before a value of varying size.
	Data  []byte
	State State
}

// Rows walks the rows of an event. Nothing is spent on rows that are not asked for.
type Rows struct {
	Op Op
	// EndsStatement is set on the last rows event of a statement.
	EndsStatement bool

	decoder *Decoder
	table   *TableMap
	images  [2]image // an insert or a delete has only the first
	rest    []byte   // the rows that are left
	zipped  bool
	diffs   bool
}

type image struct {
	has   bitmap
	count int
}

var errNoTableMap = errors.New("no table map came before these rows; the position to resume from must be the start of a transaction")

func (d *Decoder) rows(typ byte, c *cursor) error {
	e, r := &d.event, &d.event.Rows
	e.Kind, r.decoder, r.zipped, r.diffs = KindRows, d, typ >= typeZippedWriteRows1, typ == typePartialUpdate
	hasExtra := true
	switch {
	case r.zipped:
		r.Op, hasExtra = Op(typ-typeZippedWriteRows1)%3, typ >= typeZippedWriteRows1+3
	case r.diffs:
		r.Op = Update
	case typ >= typeWriteRows:
		r.Op = Op(typ - typeWriteRows)
	default:
		r.Op, hasExtra = Op(typ-typeWriteRows1), false
	}
	id := c.uint(tableIDSize)
	if r.EndsStatement = c.uint(2)&1 != 0; r.EndsStatement {
		d.tables.inUse = false
	}
	if hasExtra {
		c.take(c.uint(2) - 2)
	}
	width := c.packed()
	first := bitmap(c.take((width + 7) / 8))
	second := first
	if r.Op == Update {
		second = c.take((width + 7) / 8)
	}
	t := d.tables.byID[id]
	switch {
	case c.short:
		return errMalformed
	case t == nil && len(c.rest) == 0: // a dummy that only ends a statement
		e.Kind = KindOther
		return nil
	case t == nil:
		return errNoTableMap
	case width != uint64(len(t.Columns)):
		return errMalformed
	}
	n := len(t.Columns)
	e.Table, r.table, r.rest = t, t, c.rest
	r.images = [2]image{{first, first.count(n)}, {second, second.count(n)}}
	if cap(d.cells) < 2*n {
		d.cells = make([]Cell, 2*n)
	}
	return nil
}

// More reports whether the event has another row.
func (r *Rows) More() bool { return len(r.rest) > 0 }

// inflate leaves zipped set if it fails.
func (r *Rows) inflate() {
	if r.zipped {
		if plain, err := r.decoder.zipped.unzip(r.rest); err == nil {
			r.rest, r.zipped = plain, false
		}
	}
}

// Next lends the images of the next row, with a cell for each of the table map's
// columns, until it is called again. An insert has no image before, and a delete
// none after.
func (r *Rows) Next() (before, after []Cell, err error) {
	err = r.table.unreadable
	if r.inflate(); r.zipped {
		err = errMalformed
	}
	n, size := len(r.table.Columns), len(r.rest)
	first := r.decoder.cells[:n:n]
	if err == nil {
		ok := r.walk(first, &r.images[0], nil)
		switch r.Op {
		case Insert:
			after = first
		case Delete:
			before = first
		case Update:
			before, after = first, r.decoder.cells[n:2*n]
			ok = ok && r.walkAfter(after)
		}
		if ok && len(r.rest) < size {
			return before, after, nil
		}
		err = errors.New("it does not fit its table map")
	}
	r.rest = nil
	return nil, nil, fmt.Errorf("read a row of %s.%s: %w", r.table.Database, r.table.Name, err)
}

func (r *Rows) walkAfter(cells []Cell) bool {
	var diffs bitmap
	if r.diffs {
		const partialJSON = 1
		c := cursor{rest: r.rest}
		options := c.packed()
		if options == partialJSON {
			diffs = c.take(uint64(r.table.jsons+7) / 8)
		}
		if r.rest = c.rest; c.short || options > partialJSON {
			return false
		}
	}
	return r.walk(cells, &r.images[1], diffs)
}

// walk cuts one image into cells. diffs has a bit for each JSON column.
func (r *Rows) walk(cells []Cell, im *image, diffs bitmap) bool {
	data, at := r.rest, (im.count+7)/8
	if at > len(data) {
		return false
	}
	nulls, nth, whole := bitmap(data), 0, im.count == len(cells)
	for i, l := range r.table.layouts[:len(cells)] {
		if !whole && !im.has.has(i) {
			cells[i] = Cell{State: Absent}
			continue
		}
		if nth++; nulls.has(nth - 1) {
			cells[i] = Cell{State: Null}
			continue
		}
		size := uint64(l.size)
		if prefix := int(l.prefix); prefix > 0 {
			if prefix > len(data)-at {
				return false
			}
			for k, b := range data[at : at+prefix] {
				size |= uint64(b) << (8 * k & 31)
			}
			at += prefix
		}
		if size > uint64(len(data)-at) {
			return false
		}
		end := at + int(size)
		cells[i], at = Cell{Data: data[at:end:end]}, end
	}
	r.rest = data[at:]
	if len(diffs) > 0 {
		nth = 0
		for i, col := range r.table.Columns {
			if col.Type == TypeJSON {
				if diffs.has(nth) && cells[i].State == Present {
					cells[i].State = Diff
				}
				nth++
			}
		}
	}
	return true
}
