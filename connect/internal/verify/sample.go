package verify

import (
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// A sampler makes up values, each unlike the ones just before it. It counts from its own value.
type sampler int64

func (n *sampler) value(s *envelope.Schema) envelope.Value {
	*n++
	small := int64(*n)%101 + 1
	switch s.Type {
	case envelope.TypeBoolean:
		return envelope.Bool(*n%2 == 0)
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return envelope.Float(float64(small))
	case envelope.TypeBytes:
		return envelope.Bytes([]byte{byte(small)})
	case envelope.TypeString:
		switch {
		case strings.HasSuffix(s.Name, ".ZonedTimestamp"):
			return envelope.String(strconv.FormatInt(2000+small, 10) + "-01-01T00:00:00Z")
		case strings.HasSuffix(s.Name, ".ZonedTime"):
			return envelope.String("12:00:00Z")
		}
		return envelope.String(strconv.FormatInt(int64(*n), 10)) // which can be cast
	case envelope.TypeArray:
		return envelope.List([]envelope.Value{n.value(s.Elem)})
	case envelope.TypeMap:
		return envelope.List([]envelope.Value{n.value(s.Key), n.value(s.Elem)})
	case envelope.TypeStruct:
		return envelope.List(n.values(s.Fields))
	}
	return envelope.Int(small)
}

func (n *sampler) values(fields []envelope.Field) []envelope.Value {
	items := make([]envelope.Value, len(fields))
	for i, f := range fields {
		items[i] = n.value(f.Schema)
	}
	return items
}

// A specimen is a row to try the transforms on.
type specimen struct {
	shape    *envelope.Shape
	key, row []envelope.Value
	// madeUp is set if no two of its values are alike, but a key's and its column's.
	madeUp bool
}

func imageOf(event *envelope.Schema) *envelope.Schema {
	return event.Fields[event.FieldIndex("after")].Schema
}

func makeUp(shape *envelope.Shape) specimen {
	var n sampler
	image := imageOf(shape.Value)
	s := specimen{shape: shape, key: n.values(shape.Key.Fields), row: n.values(image.Fields), madeUp: true}
	for i, f := range shape.Key.Fields {
		if column := image.FieldIndex(f.Name); column >= 0 && image.Fields[column].Schema.Type == f.Schema.Type {
			s.row[column] = s.key[i]
		}
	}
	return s
}

func specimenOf(rec *envelope.Record) specimen {
	return specimen{shape: rec.Shape, key: rec.Key.Clone().Items(), row: rec.Value.Items()[rec.Shape.Value.FieldIndex("after")].Clone().Items()}
}

// event returns a change of the row. Two of which one has an odd variant differ in all else.
func (s specimen) event(op string, variant sampler) envelope.Record {
	n := 1000 + variant
	fields := n.values(s.shape.Value.Fields)
	before, after := envelope.List(s.row), envelope.List(s.row)
	switch op {
	case "r":
		before = envelope.Value{}
	case "d":
		after = envelope.Value{}
	}
	for name, v := range map[string]envelope.Value{"before": before, "after": after, "op": envelope.String(op)} {
		fields[s.shape.Value.FieldIndex(name)] = v
	}
	return envelope.Record{Shape: s.shape, Key: envelope.List(s.key), Value: envelope.List(fields), Headers: n.values(s.shape.Headers)}
}

func (s specimen) tombstone() envelope.Record {
	rec, shape := s.event("d", 0), *s.shape
	shape.Value = nil
	rec.Shape, rec.Value = envelope.NewShape(shape), envelope.Value{}
	return rec
}
