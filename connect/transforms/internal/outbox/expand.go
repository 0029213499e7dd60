package outbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/names"
)

// An expander infers a schema from each payload of JSON, as Debezium does.
type expander struct {
	rootName   string
	adjustment string
	null       *envelope.Schema // nil if it is left out
	emptyArray *envelope.Schema // the same

	slotsLeft int
}

// Every item of an array gets all fields that any of them has, so a small
// payload could take much time and memory.
const (
	mostMergedFields = 1000
	spareSlots       = 1 << 18
)

var (
	optionalText    = envelope.Optional(envelope.TypeString)
	optionalBoolean = envelope.Optional(envelope.TypeBoolean)
	optionalInt32   = envelope.Optional(envelope.TypeInt32)
	optionalInt64   = envelope.Optional(envelope.TypeInt64)
	optionalFloat   = envelope.Optional(envelope.TypeFloat64)

	errMixed   = errors.New("the items of an array differ in type, as 1 and 2.5 do")
	errSparse  = errors.New("the items of an array have too many different fields")
	errUntyped = errors.New("an array has no item that tells its type")
)

func arrayOf(elem *envelope.Schema) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeArray, Optional: true, Elem: elem}.Intern()
}

// newExpander returns nil if payloads are not to be expanded.
func newExpander(cfg connect.Config) *expander {
	if !expands.Get(cfg) {
		return nil
	}
	e := &expander{rootName: payloadColumn.Get(cfg), adjustment: fieldAdjustment.Get(cfg)}
	if onNull.Get(cfg) != "ignore" {
		e.null = envelope.Optional(envelope.TypeBytes)
	}
	if onEmptyArray.Get(cfg) != "ignore" {
		e.emptyArray = arrayOf(optionalText)
	}
	return e
}

func (e *expander) expand(column *envelope.Schema, payload envelope.Value, arena *envelope.Arena) (s *envelope.Schema, v envelope.Value, err error) {
	if column.Type != envelope.TypeString {
		return nil, v, errors.New("its column does not hold text")
	}
	node, err := parseJSON(payload.Text())
	if err == nil {
		s, err = e.infer(e.rootName, node)
	}
	if err != nil {
		return nil, v, err
	}
	e.slotsLeft = spareSlots + len(payload.Bytes())
	v, err = e.convert(node, s, arena)
	return s, v, err
}

// infer returns nil for what is left out. A struct is named by its path.
func (e *expander) infer(path string, node any) (*envelope.Schema, error) {
	switch node := node.(type) {
	case string:
		return optionalText, nil
	case bool:
		return optionalBoolean, nil
	case json.Number:
		if strings.ContainsAny(string(node), ".eE") {
			return optionalFloat, nil
		}
		n, err := node.Int64()
		if err != nil {
			return nil, errors.New("it has a whole number beyond 64 bits")
		} else if n == int64(int32(n)) {
			return optionalInt32, nil
		}
		return optionalInt64, nil
	case []any:
		return e.inferArray(path, node)
	case object:
		s := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Name: path}
		for _, key := range node.keys {
			name := names.Field(key, e.adjustment)
			of, err := e.infer(strings.TrimPrefix(path+".", ".")+name, node.members[key])
			if err != nil {
				return nil, err
			}
			if of != nil {
				s.Fields = append(s.Fields, envelope.Field{Name: name, Schema: of})
			}
		}
		if edit.Distinct(s.Fields) != nil {
			return nil, errors.New("two of its names are the same after " + fieldAdjustment.Name())
		}
		return s.Intern(), nil
	}
	return e.null, nil
}

func (e *expander) inferArray(path string, items []any) (*envelope.Schema, error) {
	if len(items) == 0 {
		return e.emptyArray, nil
	}
	var elem *envelope.Schema
	var merged, hasNull bool
	for _, item := range items {
		if item == nil {
			hasNull = true
			continue
		}
		if _, isArray := item.([]any); isArray {
			path = "" // Debezium loses the name here
		}
		s, err := e.infer(path, item)
		if merged = merged || elem != nil && s != elem; err == nil {
			elem, err = e.merge(elem, s)
		}
		if err != nil {
			return nil, err
		}
	}
	if elem = cmp.Or(elem, e.null); elem == nil {
		return nil, errUntyped
	}
	if merged && !hasNull && elem.Type == envelope.TypeStruct {
		elem = edit.StructLike(elem, elem.Fields) // in Debezium, merging makes it required
	}
	return arrayOf(elem), nil
}

// merge goes to any depth. Debezium merges only the first, and loses what the
// items of an array have below it unless they all have it.
func (e *expander) merge(a, b *envelope.Schema) (_ *envelope.Schema, err error) {
	switch {
	case a == nil || a == e.null || a == b:
		return cmp.Or(b, a), nil
	case b == nil || b == e.null:
		return a, nil
	case a.Type != b.Type:
		return nil, errMixed
	case a == e.emptyArray:
		return b, nil
	case b == e.emptyArray:
		return a, nil
	case a.Type == envelope.TypeArray:
		elem, err := e.merge(a.Elem, b.Elem)
		if err != nil {
			return nil, err
		}
		return arrayOf(elem), nil
	}
	s, slots := *a, make(map[string]int, len(a.Fields))
	s.Optional, s.Fields = a.Optional || b.Optional, slices.Clone(a.Fields)
	for i, f := range a.Fields {
		slots[f.Name] = i
	}
	for _, f := range b.Fields {
		if i, ok := slots[f.Name]; !ok {
			s.Fields = append(s.Fields, f)
		} else if s.Fields[i].Schema, err = e.merge(s.Fields[i].Schema, f.Schema); err != nil {
			return nil, err
		}
	}
	if len(s.Fields) > mostMergedFields {
		return nil, errSparse
	}
	return s.Intern(), nil
}

func (e *expander) convert(node any, s *envelope.Schema, arena *envelope.Arena) (v envelope.Value, err error) {
	switch node := node.(type) {
	case string:
		return envelope.Bytes(arena.Copy(envelope.String(node).Bytes())), fits(s, envelope.TypeString)
	case bool:
		return envelope.Bool(node), nil
	case json.Number:
		if s.Type == envelope.TypeFloat64 {
			f, _ := node.Float64() // beyond the range it is infinite, as in Java
			return envelope.Float(f), nil
		}
		n, err := node.Int64()
		return envelope.Int(n), err
	case []any:
		items := arena.Values(len(node))
		err = fits(s, envelope.TypeArray) // an empty one had no say in the schema
		for i := 0; i < len(node) && err == nil; i++ {
			items[i], err = e.convert(node[i], s.Elem, arena)
		}
		return envelope.List(items), err
	case object:
		members := node.members
		if e.adjustment != "none" {
			members = make(map[string]any, len(node.keys))
			for _, key := range node.keys {
				members[names.Field(key, e.adjustment)] = node.members[key]
			}
		}
		if e.slotsLeft -= len(s.Fields); e.slotsLeft < 0 {
			return v, errSparse
		}
		fields := arena.Values(len(s.Fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			fields[i], err = e.convert(members[s.Fields[i].Name], s.Fields[i].Schema, arena)
		}
		return envelope.List(fields), err
	}
	return v, nil
}

func fits(s *envelope.Schema, t envelope.Type) error {
	if s.Type != t {
		return errMixed
	}
	return nil
}

// appendOutline tells inferred schemas apart. Its length also makes a large one
// weigh on the cache of shapes.
func appendOutline(dst []byte, s *envelope.Schema) []byte {
	dst = strconv.AppendBool(append(dst, s.Type.String()...), s.Optional)
	dst = strconv.AppendQuote(dst, s.Name)
	if s.Elem != nil {
		dst = appendOutline(dst, s.Elem)
	}
	for _, f := range s.Fields {
		dst = appendOutline(strconv.AppendQuote(dst, f.Name), f.Schema)
	}
	return append(dst, ';')
}
