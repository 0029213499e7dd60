package readback

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"

	"github.com/shopspring/decimal"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/valyala/fastjson"

	"github.com/spoorcdc/spoor/envelope"
)

// BareJSON reads what JsonConverter writes with schemas.enable=false.
func BareJSON() Decoder { return new(jsonReader).decodeBare }

// JSONWithSchemas reads what it writes by default.
func JSONWithSchemas() Decoder { return new(jsonReader).decodeWrapped }

// mostOpenings bounds the schemas that are remembered.
const mostOpenings = 16

type jsonReader struct {
	reading
	parser   fastjson.Parser
	openings []opening
	number   []byte
}

// An opening is the text before a payload. It is most of a record and seldom changes, so
// it is parsed once.
type opening struct {
	text   []byte
	scales scales
}

func (r *jsonReader) decodeBare(_ context.Context, data []byte, _ []kgo.RecordHeader, want Want, arena *envelope.Arena) (envelope.Value, error) {
	parsed, err := r.parser.ParseBytes(data)
	if err != nil {
		return envelope.Value{}, ErrUnreadable
	}
	r.arena, r.whole = arena, want.Whole
	return r.value(parsed, want.Schema, ""), nil
}

func (r *jsonReader) decodeWrapped(ctx context.Context, data []byte, _ []kgo.RecordHeader, want Want, arena *envelope.Arena) (envelope.Value, error) {
	for _, o := range r.openings {
		if rest, ok := bytes.CutPrefix(data, o.text); ok && bytes.HasSuffix(rest, []byte("}")) {
			r.scales = o.scales
			if v, err := r.decodeBare(ctx, rest[:len(rest)-1], nil, want, arena); err == nil {
				return v, nil
			}
		}
	}
	var members map[string]json.RawMessage
	var schema any
	if json.Unmarshal(data, &members) != nil || len(members) != 2 || json.Unmarshal(members["schema"], &schema) != nil {
		return envelope.Value{}, ErrUnreadable
	}
	r.scales = scales{}
	r.scales.collect(schema, "")
	if text, ok := bytes.CutSuffix(data[:len(data)-1], members["payload"]); ok && bytes.HasSuffix(text, []byte(`,"payload":`)) {
		r.openings = append(r.openings[max(len(r.openings)+1-mostOpenings, 0):], opening{bytes.Clone(text), r.scales})
	}
	return r.decodeBare(ctx, members["payload"], nil, want, arena)
}

func (r *jsonReader) value(v *fastjson.Value, want *envelope.Schema, field string) envelope.Value {
	switch v.Type() {
	case fastjson.TypeNull:
		return envelope.Value{}
	case fastjson.TypeTrue, fastjson.TypeFalse:
		if want.Type == envelope.TypeBoolean {
			return envelope.Bool(v.Type() == fastjson.TypeTrue)
		}
	case fastjson.TypeNumber:
		r.number = v.MarshalTo(r.number[:0])
		return number(envelope.Bytes(r.number).Text(), want)
	case fastjson.TypeString:
		return r.text(v.GetStringBytes(), want, field)
	case fastjson.TypeArray:
		return array(r.arena, v.GetArray(), want, field, r.value, jsonEntry)
	case fastjson.TypeObject:
		if want.Type == envelope.TypeStruct {
			return r.fields(v.GetObject(), want)
		}
		if want.Type == envelope.TypeMap {
			return r.members(v.GetObject(), want, field)
		}
	}
	return misfit
}

func number(text string, want *envelope.Schema) envelope.Value {
	switch want.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return envelope.Int(i)
		}
	case envelope.TypeFloat32:
		if f, err := strconv.ParseFloat(text, 32); err == nil {
			return envelope.Float(f)
		}
	case envelope.TypeFloat64:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return envelope.Float(f)
		}
	case envelope.TypeBytes:
		if d, err := decimal.NewFromString(text); err == nil && want.Name == envelope.DecimalName {
			return rescaled(d.Coefficient(), -int(d.Exponent()), want)
		}
	}
	return misfit
}

func (r *jsonReader) text(text []byte, want *envelope.Schema, field string) envelope.Value {
	switch want.Type {
	case envelope.TypeString:
		return envelope.Bytes(text)
	case envelope.TypeBytes:
		if b, err := base64.StdEncoding.AppendDecode(r.arena.Reserve(len(text)), text); err == nil {
			return r.bytes(r.arena.Keep(b), want, field)
		}
	case envelope.TypeFloat32, envelope.TypeFloat64:
		switch string(text) {
		case "NaN":
			return envelope.Float(math.NaN())
		case "Infinity":
			return envelope.Float(math.Inf(1))
		case "-Infinity":
			return envelope.Float(math.Inf(-1))
		}
	}
	return misfit
}

func jsonEntry(element *fastjson.Value) (key, value *fastjson.Value, ok bool) {
	if pair := element.GetArray(); len(pair) == 2 {
		return pair[0], pair[1], true
	}
	return nil, nil, false
}

func (r *jsonReader) fields(object *fastjson.Object, want *envelope.Schema) envelope.Value {
	items, next, found := r.arena.Values(len(want.Fields)), 0, 0
	object.Visit(func(name []byte, v *fastjson.Value) {
		i := next
		if i >= len(items) || want.Fields[i].Name != string(name) {
			i = want.FieldIndex(envelope.Bytes(name).Text())
		}
		if i >= 0 {
			items[i], next, found = r.value(v, want.Fields[i].Schema, want.Fields[i].Name), i+1, found+1
		}
	})
	if r.whole && (found != object.Len() || found != len(items)) {
		return misfit
	}
	return envelope.List(items)
}

func (r *jsonReader) members(object *fastjson.Object, want *envelope.Schema, field string) envelope.Value {
	items := r.arena.Values(2 * object.Len())[:0]
	object.Visit(func(name []byte, v *fastjson.Value) {
		items = append(items, envelope.Bytes(name), r.value(v, want.Elem, field))
	})
	return envelope.List(items)
}
