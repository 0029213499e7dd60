package avroenc

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// Plan compiles a schema against an Avro schema, which is the last of definitions;
// those before it are what it refers to. Fields are matched by name. It is an error if
// the Avro schema lacks a field, or could change a value.
//
// The encoder writes head before each value, and gives Kafka's null for a null. It does
// not allocate, but to sort a map or for JSON, and is safe for concurrent use.
func Plan(s *envelope.Schema, opts Options, head []byte, definitions ...string) (envelope.Encoder, error) {
	t, err := parse(definitions)
	if err != nil {
		return nil, err
	}
	root, err := compiler{opts, t}.compile(s, t.root, "")
	if err != nil {
		return nil, err
	}
	if t.root.Type == "bytes" && opts.Encoding == Confluents {
		root.op = opUnframed
	}
	nodes := []node{root}
	encode := func(dst []byte, v envelope.Value) ([]byte, error) {
		if v.IsNull() && s.Optional {
			return nil, nil
		}
		return appendValues(append(dst, head...), nodes, []envelope.Value{v})
	}
	if opts.Encoding == JSON {
		return t.inJSON(encode, len(head)), nil
	}
	return encode, nil
}

type op uint8

const (
	opVarint op = iota
	opString
	opRecord
	opBytes
	opBool
	opFloat32
	opFloat64
	opBlocks // an array
	opMap
	opEnum
	opUnframed
	opConstant
)

// A node writes the values at one place in a schema.
type node struct {
	op   op
	kind envelope.Kind // of any value but null
	// slot is where the value stands among its siblings.
	slot int
	// branch is the union's index for a value, encoded; 0 with no union.
	branch  byte
	inUnion bool
	// null is what stands for null, or for any value under opConstant. If it is nil,
	// null is an error.
	null     []byte
	children []node
	width    int // how many values one record or entry takes
	symbols  []string
	path     string // for errors, as in after.tags[]
}

type compiler struct {
	Options
	*target
}

func (c compiler) compile(s *envelope.Schema, to *avro.SchemaNode, path string) (node, error) {
	if to.Type != "union" {
		n := node{path: path}
		return n, c.compileType(&n, s, c.resolve(to))
	}
	const mostBranches = 64 // whose index takes one byte
	var null []byte
	if i := slices.IndexFunc(to.Branches, func(b avro.SchemaNode) bool { return b.Type == "null" }); i >= 0 && s.Optional {
		null = binary.AppendVarint(nil, int64(i))
	}
	err := fmt.Errorf("%s has no type but null in the Avro schema", describe(path))
	for i := range to.Branches[:min(len(to.Branches), mostBranches)] {
		if to.Branches[i].Type != "null" {
			n := node{path: path, inUnion: true, branch: byte(2 * i), null: null}
			if err = c.compileType(&n, s, c.resolve(&to.Branches[i])); err == nil {
				return n, nil
			}
		}
	}
	return node{}, err
}

func (c compiler) compileType(n *node, s *envelope.Schema, to *avro.SchemaNode) error {
	switch own := primitives[s.Type]; {
	case own != "" && !sameMeaning(s, to):
	case to.Type == own && (own == "int" || own == "long"), to.Type == "long" && own == "int":
		n.op, n.kind = opVarint, envelope.KindInt
		return nil
	case to.Type == "float" && own == "float":
		n.op, n.kind = opFloat32, envelope.KindFloat
		return nil
	case to.Type == "double" && (own == "float" || own == "double"):
		n.op, n.kind = opFloat64, envelope.KindFloat
		return nil
	case to.Type == own && own == "boolean":
		n.op, n.kind = opBool, envelope.KindBool
		return nil
	case to.Type == own && own == "string":
		n.op, n.kind = opString, envelope.KindBytes
		return nil
	case to.Type == own && own == "bytes":
		n.op, n.kind = opBytes, envelope.KindBytes
		return nil
	case to.Type == "enum" && own == "string":
		n.op, n.kind, n.symbols = opEnum, envelope.KindBytes, to.Symbols
		return nil
	case to.Type == "record" && s.Type == envelope.TypeStruct:
		n.op = opRecord
		return c.compileFields(n, s.Fields, to)
	case to.Type == "array" && s.Type == envelope.TypeArray:
		elem, err := c.compile(s.Elem, to.Items, n.path+"[]")
		n.op, n.kind, n.width, n.children = opBlocks, envelope.KindList, 1, []node{elem}
		return err
	case to.Type == "map" && s.Type == envelope.TypeMap && s.Key.Type == envelope.TypeString:
		elem, err := c.compile(s.Elem, to.Values, n.path+"[]")
		elem.slot = 1
		n.op, n.kind, n.width = opMap, envelope.KindList, 2
		n.children = []node{{op: opString, kind: envelope.KindBytes, path: n.path + "[key]"}, elem}
		return err
	case to.Type == "array" && s.Type == envelope.TypeMap && c.resolve(to.Items).Type == "record":
		n.op = opBlocks
		return c.compileFields(n, []envelope.Field{{Name: "key", Schema: s.Key}, {Name: "value", Schema: s.Elem}}, c.resolve(to.Items))
	}
	return fmt.Errorf("%s is %s, and the Avro schema has %s", describe(n.path), kindOf(s), c.describe(to))
}

// units has the logical type under which each named one keeps its meaning.
var units = map[string]string{
	envelope.DateName: "date", envelope.TimeName: "time-millis", envelope.TimestampName: "timestamp-millis",
	"io.debezium.time.Date": "date", "io.debezium.time.Time": "time-millis", "io.debezium.time.MicroTime": "time-micros",
	"io.debezium.time.NanoTime": "time-nanos", "io.debezium.time.Timestamp": "timestamp-millis",
	"io.debezium.time.MicroTimestamp": "timestamp-micros", "io.debezium.time.NanoTimestamp": "timestamp-nanos",
}

// sameMeaning is false where a number would be read as another: a decimal with
// another scale, or a time in another unit.
func sameMeaning(s *envelope.Schema, to *avro.SchemaNode) bool {
	theirs, isDecimal := scale(to)
	if s.Name == envelope.DecimalName {
		ours, precision, err := digits(s)
		// Apicurio's converter has bare bytes for a decimal that Avro's rules do not allow.
		return err == nil && (isDecimal && ours == theirs || !isDecimal && (ours < 0 || ours > precision))
	}
	unit := strings.TrimPrefix(to.LogicalType, "local-")
	if name, _ := to.Props["connect.name"].(string); unit == "" {
		unit = units[name]
	}
	return !isDecimal && (unit == "" || units[s.Name] == "" || unit == units[s.Name])
}

func kindOf(s *envelope.Schema) string {
	if places, err := javatext.Scale(s); s.Name == envelope.DecimalName && err == nil {
		return fmt.Sprintf("decimal with %d places", places)
	}
	return cmp.Or(units[s.Name], s.Type.String())
}

func (c compiler) compileFields(n *node, fields []envelope.Field, to *avro.SchemaNode) error {
	n.kind, n.width = envelope.KindList, len(fields)
	at := func(name string) string {
		if n.path == "" {
			return name
		}
		return n.path + "." + name
	}
	slots := map[string]int{}
	for i, f := range fields {
		slots[c.name(f.Name)] = i
	}
	for i := range to.Fields {
		f := &to.Fields[i]
		slot, ok := slots[f.Name]
		delete(slots, f.Name)
		child, err := node{op: opConstant, slot: -1}, error(nil)
		if ok {
			child, err = c.compileField(fields[slot].Schema, &f.Type, at(f.Name), n.op == opRecord)
			child.slot = slot
		} else if child.null, err = defaultOf(f); err != nil {
			err = fmt.Errorf("the Avro schema has a field %s, which the record lacks: %w", at(f.Name), err)
		}
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	for _, f := range fields {
		if _, left := slots[c.name(f.Name)]; left {
			return fmt.Errorf("the Avro schema lacks field %s", at(f.Name))
		}
	}
	return nil
}

func (c compiler) compileField(s *envelope.Schema, to *avro.SchemaNode, path string, ofStruct bool) (node, error) {
	n, err := c.compile(s, to, path)
	if err == nil && ofStruct && !s.Default.IsNull() && !c.KeepNull {
		n.null, err = appendValues([]byte{}, []node{n}, []envelope.Value{s.Default})
	}
	return n, err
}

func defaultOf(f *avro.SchemaField) ([]byte, error) {
	given, ok := f.Props[anyDefault]
	if !ok {
		return nil, errors.New("it has no default")
	}
	schema, err := f.Type.Schema()
	if err != nil {
		return nil, err
	}
	var value any
	text, err := json.Marshal(given)
	if err == nil {
		err = schema.DecodeJSON(text, &value)
	}
	if err != nil {
		return nil, err
	}
	return schema.AppendEncode([]byte{}, value)
}

func describe(path string) string {
	if path == "" {
		return "the value"
	}
	return "field " + path
}
