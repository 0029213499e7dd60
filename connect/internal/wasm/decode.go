package wasm

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
	"github.com/spoorcdc/spoor/envelope"
)

const (
	maxDepth = 64
	// maxCount bounds a reply's records, and its headers, before they take memory.
	maxCount = 1 << 16
	// maxDerived is how many structs are remembered for each that they came from.
	maxDerived = 64
)

var (
	errShort = errors.New("it ends too early")

	// What a value gets that names no schema.
	plainSchemas = map[byte]*envelope.Schema{
		abi.Bool: envelope.Optional(envelope.TypeBoolean), abi.Int: envelope.Optional(envelope.TypeInt64), abi.Float: envelope.Optional(envelope.TypeFloat64),
		abi.String: envelope.Optional(envelope.TypeString), abi.Bytes: envelope.Optional(envelope.TypeBytes),
		abi.Struct: envelope.Schema{Type: envelope.TypeStruct, Optional: true}.Intern(),
	}
	intBits = [...]int{envelope.TypeInt8: 8, envelope.TypeInt16: 16, envelope.TypeInt32: 32, envelope.TypeInt64: 64}
)

// A decoder reads a module's records, and trusts none of their bytes.
type decoder struct {
	schemas *schemas
	derived map[*envelope.Schema][]*envelope.Schema

	arena   envelope.Arena
	records []connect.Record
	headers []connect.Header
	// Stacks of what the open lists and structs hold so far.
	fields []envelope.Field
	items  []envelope.Value
}

// decode lends records that borrow from reply.
func (d *decoder) decode(reply string) (_ []connect.Record, err error) {
	d.arena.Reset()
	d.records, d.headers, d.fields, d.items = d.records[:0], d.headers[:0], d.fields[:0], d.items[:0]
	r := abi.Reader{Rest: reply}
	count := r.U32()
	if count > maxCount {
		return nil, fmt.Errorf("it claims %d records", count)
	}
	for i := uint32(0); i < count && !r.Short; i++ {
		if err := d.record(&r); err != nil {
			return nil, fmt.Errorf("in record %d, %w", i+1, err)
		}
	}
	switch {
	case r.Short:
		return nil, errShort
	case r.Rest != "":
		return nil, fmt.Errorf("%d bytes follow its last record", len(r.Rest))
	}
	return d.records, nil
}

func (d *decoder) record(r *abi.Reader) (err error) {
	rec := connect.Record{Topic: r.Text()}
	if partition := int32(r.U32()); partition != abi.AnyPartition {
		rec.Partition, rec.Pinned = partition, true
	}
	if rec.Key, err = d.value(r.Value(), 0); err != nil {
		return err
	}
	if rec.Value, err = d.value(r.Value(), 0); err != nil {
		return err
	}
	first := len(d.headers)
	for n := r.U32(); n > 0 && !r.Short; n-- {
		h := connect.Header{Name: r.Text()}
		if h.Value, err = d.value(r.Value(), 0); err != nil {
			return err
		}
		if d.headers = append(d.headers, h); len(d.headers) > maxCount {
			return errors.New("there are too many headers")
		}
	}
	rec.Headers = slices.Clip(d.headers[first:])
	d.records = append(d.records, rec)
	return nil
}

func (d *decoder) value(v abi.Value, depth int) (data connect.Data, err error) {
	kind, content := v.Kind(), v.Content()
	if number := v.Schema(); number == 0 {
		data.Schema = plainSchemas[kind]
	} else if data.Schema = d.schemas.find(number); data.Schema == nil {
		return data, fmt.Errorf("no schema has the number %d", number)
	}
	switch {
	case depth > maxDepth:
		return data, fmt.Errorf("values are nested more than %d deep", maxDepth)
	case kind == abi.Null && content == "":
	case kind == abi.Raw:
		data = connect.Raw(envelope.String(content).Bytes())
	case data.Schema == nil || kindOf(data.Schema) != kind:
		return data, fmt.Errorf("a value of kind %d does not fit its schema", kind)
	case kind == abi.Bool && (content == "\x00" || content == "\x01"):
		data.Value = envelope.Bool(content[0] == 1)
	case kind == abi.Int && len(content) == 8:
		n, spare := int64(abi.U64(content)), 64-intBits[data.Schema.Type]
		if data.Value = envelope.Int(n); n<<spare>>spare != n {
			return data, fmt.Errorf("a number does not fit in %s", data.Schema.Type)
		}
	case kind == abi.Float && len(content) == 8:
		data.Value = envelope.Float(math.Float64frombits(abi.U64(content)))
	case kind == abi.String, kind == abi.Bytes:
		data.Value = envelope.String(content)
	case kind == abi.List:
		data.Value, err = d.list(data.Schema, content, depth)
	case kind == abi.Struct:
		data, err = d.structure(data.Schema, content, depth)
	default:
		return data, fmt.Errorf("a value of kind %d has a wrong content of %d bytes", kind, len(content))
	}
	switch v.Mark() {
	case abi.Absent:
		data.Value = envelope.Absent(data.Value)
	case abi.Unchanged:
		data.Value = envelope.Unchanged(data.Value)
	}
	return data, err
}

func (d *decoder) list(schema *envelope.Schema, content string, depth int) (envelope.Value, error) {
	first, r := len(d.items), abi.Reader{Rest: content}
	for r.Rest != "" {
		want := schema.Elem
		if schema.Key != nil && (len(d.items)-first)%2 == 0 {
			want = schema.Key
		}
		item, err := d.value(r.Value(), depth+1)
		if err != nil {
			return envelope.Value{}, err
		}
		if item.Schema != want && !item.IsNull() {
			return envelope.Value{}, errors.New("an item does not have the schema of its list's items")
		}
		d.items = append(d.items, item.Value)
	}
	if r.Short || schema.Key != nil && (len(d.items)-first)%2 != 0 {
		return envelope.Value{}, errShort
	}
	return d.popItems(first), nil
}

func (d *decoder) structure(base *envelope.Schema, content string, depth int) (data connect.Data, err error) {
	firstItem, firstField, r := len(d.items), len(d.fields), abi.Reader{Rest: content}
	for r.Rest != "" {
		name := r.Text()
		field, err := d.value(r.Value(), depth+1)
		if err != nil {
			return data, err
		}
		if field.Schema == nil {
			field.Schema = plainSchemas[abi.String]
		}
		d.items, d.fields = append(d.items, field.Value), append(d.fields, envelope.Field{Name: name, Schema: field.Schema})
	}
	if r.Short {
		return data, errShort
	}
	data.Schema, err = d.derive(base, d.fields[firstField:])
	data.Value, d.fields = d.popItems(firstItem), d.fields[:firstField]
	return data, err
}

func (d *decoder) popItems(first int) envelope.Value {
	items := d.arena.Values(len(d.items) - first)
	copy(items, d.items[first:])
	d.items = d.items[:first]
	return envelope.List(items)
}

// derive returns the schema that is base but for its fields.
func (d *decoder) derive(base *envelope.Schema, fields []envelope.Field) (*envelope.Schema, error) {
	if slices.Equal(base.Fields, fields) {
		return base, nil
	}
	known := d.derived[base]
	if i := slices.IndexFunc(known, func(s *envelope.Schema) bool { return slices.Equal(s.Fields, fields) }); i >= 0 {
		return known[i], nil
	}
	schema, seen := *base, map[string]bool{}
	schema.Fields, schema.Default = nil, envelope.Value{}
	for _, f := range fields {
		if seen[f.Name] {
			return nil, errors.New("two fields of a struct have one name")
		}
		seen[f.Name] = true
		schema.Fields = append(schema.Fields, envelope.Field{Name: strings.Clone(f.Name), Schema: f.Schema})
	}
	if d.derived == nil || len(d.derived) >= maxSchemas {
		d.derived = map[*envelope.Schema][]*envelope.Schema{}
	}
	made := schema.Intern()
	d.derived[base] = append(known[max(len(known)+1-maxDerived, 0):], made)
	return made, nil
}
