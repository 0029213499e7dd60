package reload

import (
	"slices"
	"unsafe"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
)

const (
	// readBudget bounds the rows that are read for one window, but for the last.
	readBudget = 8 << 20
	// changeBudget bounds the changed rows that it keeps while they are read.
	changeBudget = 16 << 20
)

// A window keeps the latest version of the rows of one table that the stream changes
// while some are read.
type window struct {
	table capture.TableID
	// read is a plan of the read's, whose keys those of the changes must be like.
	read  *capture.Table
	namer rowNamer
	// wanted has the keys that were read. It is nil until the read is over.
	wanted  map[string]bool
	changed map[string]*version
	bytes   int
	// spoilt is set if the rows must be read again, and unlike if that is for their keys.
	spoilt, unlike bool
}

// A version is a row as the stream has left it.
type version struct {
	table *capture.Table
	// values is nil if the row is gone. Those that no change has told are unchanged.
	values []envelope.Value
	// replaced is set if they need not be those of the row that was read under its key.
	replaced bool
	bytes    int
}

func newWindow(read *capture.Table, namer rowNamer) *window {
	return &window{table: read.ID, read: read, namer: namer, changed: map[string]*version{}}
}

func keyOf(t *capture.Table, row []envelope.Value) string { return string(t.AppendKey(nil, row)) }

func isWhole(row []envelope.Value) bool { return !slices.ContainsFunc(row, envelope.Value.IsUnchanged) }

// see takes a change. before is nil for an insert, and may be for an update.
func (w *window) see(t *capture.Table, before, after []envelope.Value) {
	var key string
	known := t.KeysAlike(w.read)
	if known && after != nil {
		key, known = w.namer.name(t, after)
	} else if known {
		_, known = w.namer.name(t, before)
	}
	if !known {
		w.unlike = true
		w.spoil()
	}
	if w.spoilt {
		return
	}
	moved := false
	if before != nil {
		if old, known := w.namer.name(t, before); known && (after == nil || old != key) {
			moved = true
			w.put(old, &version{replaced: true})
		}
	}
	if after == nil || w.wanted != nil && !w.wanted[key] {
		return
	}
	next := &version{table: t, values: envelope.List(after).Clone().Items(), replaced: moved}
	if last := w.changed[key]; last != nil && !moved {
		next.replaced = !next.fill(last.table, last.values) || last.replaced
	}
	w.put(key, next)
}

// fill takes the unchanged values from an earlier version, if that is laid out alike.
func (v *version) fill(t *capture.Table, earlier []envelope.Value) bool {
	if earlier == nil || !v.table.RowsAlike(t) {
		return false
	}
	for i, value := range v.values {
		if value.IsUnchanged() {
			v.values[i] = earlier[i]
		}
	}
	return true
}

func (w *window) put(key string, v *version) {
	if w.spoilt || w.wanted != nil && !w.wanted[key] {
		return
	}
	if last := w.changed[key]; last != nil {
		w.bytes -= last.bytes
	}
	v.bytes = len(key) + int(unsafe.Sizeof(*v)) + sizeOf(v.values)
	// One row is never too large, or a table of such could not be read while it changes.
	if w.changed[key], w.bytes = v, w.bytes+v.bytes; w.bytes > changeBudget && len(w.changed) > 1 {
		w.spoil()
	}
}

func sizeOf(values []envelope.Value) int {
	size := len(values) * int(unsafe.Sizeof(envelope.Value{}))
	for _, v := range values {
		size += len(v.Bytes()) + sizeOf(v.Items())
	}
	return size
}

func (w *window) spoil() { w.spoilt, w.changed = true, nil }

// seal says that the read is over, so that only its keys matter from now on.
func (w *window) seal(keys map[string]bool) {
	w.wanted = keys
	for key, v := range w.changed {
		if !keys[key] {
			w.bytes -= v.bytes
			delete(w.changed, key)
		}
	}
}

// current returns a row that was read as the stream has it now, with no values if it
// is gone. If neither the read nor the changes tell all values, it is not known.
func (w *window) current(read Row) (row Row, known bool) {
	if len(w.changed) == 0 || read.Values == nil {
		return read, true
	}
	v := w.changed[w.namer.of(read)]
	if v == nil {
		return read, true
	}
	// A value that no change in the window has set was set before it, so the read has it.
	if !v.replaced {
		v.fill(read.Table, read.Values)
	}
	return Row{At: read.At, Table: v.table, Values: v.values}, isWhole(v.values)
}
