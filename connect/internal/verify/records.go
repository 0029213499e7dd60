package verify

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/envelope"
)

// cutHeader lists the fields of an oversize record that were cut, as they were named
// before the transforms.
const cutHeader = "__spoor.truncated"

// A recordWriter makes entries of the records of a subject's topic.
type recordWriter struct {
	subject *subject
	keys    *keys
	cells   *cells
	decode  readback.Decoder
	// want has the columns and then the endings; or, if they are enveloped, after, op and ts_ns.
	want  readback.Want
	hasOp bool

	truncation truncation
	// keyless counts the records with no key that are not truncates.
	keyless int64

	arena                   envelope.Arena
	key, row, entry, length []byte
}

func newRecordWriter(s *subject, keys *keys, cells *cells, decode readback.Decoder) *recordWriter {
	w := &recordWriter{subject: s, keys: keys, cells: cells, decode: decode}
	var fields []envelope.Field
	for _, c := range s.columns {
		fields = append(fields, c.Field)
	}
	for _, e := range s.endings {
		fields = append(fields, e.Field)
	}
	w.want.Schema = envelope.Schema{Type: envelope.TypeStruct, Fields: fields}.Intern()
	if s.enveloped {
		w.hasOp = s.tables[0].out.Value.FieldIndex("op") >= 0
		w.want.Schema = envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{
			{Name: "after", Schema: w.want.Schema}, {Name: "op", Schema: envelope.Optional(envelope.TypeString)},
			{Name: "ts_ns", Schema: envelope.Optional(envelope.TypeInt64)},
		}}.Intern()
	}
	return w
}

// entryOf lends the entry of a record, or nil if it has no key.
func (w *recordWriter) entryOf(ctx context.Context, r *kgo.Record, of byte) ([]byte, error) {
	w.arena.Reset()
	key, err := w.keys.appendOfRecord(ctx, w.key[:0], r, &w.arena)
	if err != nil {
		return nil, err
	}
	v := version{stamp: stamp{partition: r.Partition, offset: r.Offset, millis: r.Timestamp.UnixMilli()}}
	var op string
	var row []envelope.Value
	if v.presence, op, row, err = w.read(ctx, r, &v.stamp); err != nil {
		return nil, err
	}
	if key == nil {
		if op != "t" {
			w.keyless++
		} else if !w.truncation.seen || v.compare(w.truncation.stamp) >= 0 {
			w.truncation = truncation{seen: true, stamp: v.stamp, ofOne: len(w.subject.tables) > 1}
		}
		return nil, nil
	}
	if w.key = key; v.presence == live {
		v.cells = w.cellsOf(row, cutFields(r.Headers))
	}
	w.entry = v.append(appendEntry(w.entry[:0], key, of))
	return w.entry, nil
}

// read also completes the record's stamp.
func (w *recordWriter) read(ctx context.Context, r *kgo.Record, at *stamp) (_ presence, op string, row []envelope.Value, _ error) {
	if r.Value == nil {
		return deleted, "", nil, nil
	}
	value, err := w.decode(ctx, r.Value, r.Headers, w.want, &w.arena)
	switch {
	case errors.Is(err, readback.ErrUnreadable), readback.IsMisfit(value):
		return garbled, "", nil, nil
	case err != nil:
		return 0, "", nil, err
	}
	if w.subject.enveloped && !value.IsNull() {
		if made := value.Items()[2]; made.Kind() == envelope.KindInt {
			at.made = made.Int()
		}
		value, op = value.Items()[0], value.Items()[1].Text()
		// A consumer may go by either, so they must agree.
		if writes := op == "r" || op == "c" || op == "u"; readback.IsMisfit(value) || w.hasOp && (value.IsNull() && op != "d" || !value.IsNull() && !writes) {
			return garbled, op, nil, nil
		}
	}
	if value.IsNull() {
		return deleted, op, nil, nil
	}
	row = value.Items()
	for i, e := range w.subject.endings {
		if row[len(w.subject.columns)+i].Equal(e.value) {
			return deleted, op, nil, nil
		}
	}
	return live, op, row, nil
}

func (w *recordWriter) cellsOf(row []envelope.Value, cut []string) []byte {
	w.row = w.row[:0]
	for i := range w.subject.columns {
		column := &w.subject.columns[i]
		c := w.cells.of(i, row[i], column.Schema)
		if c.flags == 0 && column.Schema.Type == envelope.TypeString && !row[i].IsNull() && slices.Contains(cut, column.source) {
			w.length = binary.AppendUvarint(w.length[:0], uint64(len(w.cells.canon.content(row[i].Bytes(), column.Schema))))
			c.flags, c.extra, w.cells.cut[i] = cellCut, w.length, true
		}
		w.row = c.append(w.row)
	}
	return w.row
}

// cutFields returns those of the new row.
func cutFields(headers []kgo.RecordHeader) (fields []string) {
	for _, h := range headers {
		if h.Key != cutHeader {
			continue
		}
		var paths []string
		_ = json.Unmarshal(h.Value, &paths) // without them, the columns must be whole
		for _, path := range paths {
			if field, ok := strings.CutPrefix(path, "after."); ok {
				fields = append(fields, field)
			}
		}
	}
	return fields
}
