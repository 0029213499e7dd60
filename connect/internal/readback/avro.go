package readback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/lazy"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

// Avro reads the wire formats of a registry.
func Avro(client *registry.Client, role connect.Role) Decoder {
	return (&avroReader{registry: client, role: role, scrubbed: map[string]string{}}).decode
}

// mostSchemas bounds a reader's memory.
const mostSchemas = 1000

type avroReader struct {
	reading
	registry *registry.Client
	role     connect.Role
	byRef    map[registry.Ref]*avroSchema // nil for an id that is no Avro schema's
	scrubbed map[string]string
}

type avroSchema struct {
	*avro.Schema
	scales  scales
	isBytes bool
}

func (r *avroReader) decode(ctx context.Context, data []byte, headers []kgo.RecordHeader, want Want, arena *envelope.Arena) (envelope.Value, error) {
	ref, data, err := r.registry.Split(r.role, data, headers)
	if err != nil {
		return envelope.Value{}, ErrUnreadable
	}
	schema, err := r.schema(ctx, ref)
	if err != nil {
		return envelope.Value{}, err
	}
	var datum any
	var rest []byte
	switch {
	case ref.Encoding == avroenc.JSON:
		err = schema.DecodeJSON(data, &datum)
	case ref.Encoding == avroenc.Confluents && schema.isBytes:
		datum = data
	default:
		rest, err = schema.Decode(data, &datum)
	}
	if err != nil || len(rest) > 0 {
		return envelope.Value{}, ErrUnreadable
	}
	r.reading = reading{arena: arena, whole: want.Whole, scales: schema.scales}
	return r.value(datum, want.Schema, ""), nil
}

func (r *avroReader) schema(ctx context.Context, ref registry.Ref) (*avroSchema, error) {
	schema, known := r.byRef[ref]
	if !known {
		definitions, err := r.registry.Fetch(ctx, ref)
		if err == nil {
			schema, err = parseAvro(definitions)
		}
		if err != nil && !registry.IsNotFound(err) && !errors.Is(err, registry.ErrNotAvro) {
			return nil, fmt.Errorf("read %s: %w", ref, err)
		}
		if r.byRef == nil || len(r.byRef) >= mostSchemas {
			r.byRef = map[registry.Ref]*avroSchema{}
		}
		r.byRef[ref] = schema
	}
	if schema == nil {
		return nil, ErrUnreadable
	}
	return schema, nil
}

func parseAvro(definitions []string) (*avroSchema, error) {
	var cache avro.SchemaCache
	s := &avroSchema{scales: scales{}}
	for _, text := range definitions {
		var document any
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			return nil, err
		}
		s.scales.collect(document, "")
		keepPhysical(document)
		physical, err := json.Marshal(document)
		if err == nil {
			// Java allows more names than the specification.
			s.Schema, err = cache.Parse(string(physical), avro.WithLaxNames(func(string) error { return nil }))
		}
		if err != nil {
			return nil, err
		}
	}
	s.isBytes = s.Root().Type == "bytes"
	return s, nil
}

// keepPhysical removes the logical types, which the library would turn into times and
// fractions, and the defaults, about which it is stricter than Java.
func keepPhysical(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			keepPhysical(item)
		}
	case map[string]any:
		delete(node, "logicalType")
		delete(node, "default")
		for _, member := range node {
			keepPhysical(member)
		}
	}
}

func (r *avroReader) value(datum any, want *envelope.Schema, field string) envelope.Value {
	switch datum := datum.(type) {
	case nil:
		return envelope.Value{}
	case bool:
		return fitting(envelope.Bool(datum), want.Type == envelope.TypeBoolean)
	case int32:
		return r.value(int64(datum), want, field)
	case int64:
		return fitting(envelope.Int(datum), want.Type >= envelope.TypeInt8 && want.Type <= envelope.TypeInt64)
	case float32:
		return r.value(float64(datum), want, field)
	case float64:
		return fitting(envelope.Float(datum), want.Type == envelope.TypeFloat32 || want.Type == envelope.TypeFloat64)
	case string:
		return fitting(envelope.String(datum), want.Type == envelope.TypeString)
	case []byte:
		return fitting(r.bytes(datum, want, field), want.Type == envelope.TypeBytes)
	case []any:
		return array(r.arena, datum, want, field, r.value, avroEntry)
	case map[string]any:
		if want.Type == envelope.TypeStruct {
			return r.fields(datum, want)
		}
		if want.Type == envelope.TypeMap {
			items := r.arena.Values(2 * len(datum))[:0]
			for key, value := range datum {
				items = append(items, envelope.String(key), r.value(value, want.Elem, field))
			}
			return envelope.List(items)
		}
	}
	return misfit
}

func fitting(v envelope.Value, fits bool) envelope.Value {
	if !fits {
		return misfit
	}
	return v
}

func avroEntry(element any) (key, value any, ok bool) {
	entry, ok := element.(map[string]any)
	return entry["key"], entry["value"], ok
}

func (r *avroReader) fields(record map[string]any, want *envelope.Schema) envelope.Value {
	items, found := r.arena.Values(len(want.Fields)), 0
	for i, f := range want.Fields {
		name := f.Name
		datum, ok := record[name]
		if !ok {
			name = r.scrub(name)
			datum, ok = record[name]
		}
		if ok {
			items[i], found = r.value(datum, f.Schema, name), found+1
		}
	}
	return fitting(envelope.List(items), !r.whole || found == len(record) && found == len(items))
}

var notInNames = lazy.Regexp(`\W`)

func (r *avroReader) scrub(name string) string {
	if _, known := r.scrubbed[name]; !known {
		r.scrubbed[name] = scrubbed(name)
	}
	return r.scrubbed[name]
}

// scrubbed is a field's name under scrub.invalid.names, which goes by way of Java's URLEncoder.
func scrubbed(name string) string {
	name = strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(name))
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		name = "x" + name
	}
	return notInNames().ReplaceAllLiteralString(name, "_")
}
