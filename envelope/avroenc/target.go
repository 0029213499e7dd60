package avroenc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/spoorcdc/spoor/envelope"
)

// A target is a parsed Avro schema.
type target struct {
	schema *avro.Schema
	root   *avro.SchemaNode
	named  map[string]*avro.SchemaNode
}

// The parser is shown decimals and defaults under other names. It would refuse what
// PostgreSQL has and Java's parser takes: more places than digits, or infinity.
const (
	anyDecimal = "any-decimal"
	anyDefault = "any-default"
)

var (
	decimalMark = regexp.MustCompile(`"logicalType"\s*:\s*"decimal"`)
	defaultMark = regexp.MustCompile(`([{,]\s*)"default"\s*:`)
)

// parse takes the definitions that a schema refers to, and last the schema.
func parse(definitions []string) (*target, error) {
	if len(definitions) == 0 {
		return nil, errors.New("there is no Avro schema")
	}
	var cache avro.SchemaCache
	t := &target{named: map[string]*avro.SchemaNode{}}
	for _, text := range definitions {
		text = decimalMark.ReplaceAllLiteralString(text, `"logicalType":"`+anyDecimal+`"`)
		text = defaultMark.ReplaceAllString(text, `$1"`+anyDefault+`":`)
		// Java allows more names than the specification.
		parsed, err := cache.Parse(text, avro.WithLaxNames(func(string) error { return nil }))
		if err != nil {
			return nil, fmt.Errorf("read the Avro schema: %w", err)
		}
		t.schema, t.root = parsed, parsed.Root()
		t.collect(t.root, "")
	}
	return t, nil
}

// collect notes the named types, and gives each reference its full name.
func (t *target) collect(n *avro.SchemaNode, namespace string) {
	switch n.Type {
	case "record", "error", "enum", "fixed":
		full := n.Name
		if !strings.Contains(full, ".") && n.Namespace != "" {
			full = n.Namespace + "." + full
		}
		t.named[full], namespace = n, full[:max(strings.LastIndexByte(full, '.'), 0)]
		for i := range n.Fields {
			t.collect(&n.Fields[i].Type, namespace)
		}
	case "array":
		t.collect(n.Items, namespace)
	case "map":
		t.collect(n.Values, namespace)
	case "union":
		for i := range n.Branches {
			t.collect(&n.Branches[i], namespace)
		}
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
	default:
		if full := namespace + "." + n.Type; t.named[full] != nil {
			n.Type = full
		}
	}
}

// resolve follows a reference.
func (t *target) resolve(n *avro.SchemaNode) *avro.SchemaNode {
	if definition := t.named[n.Type]; definition != nil {
		return definition
	}
	return n
}

func scale(n *avro.SchemaNode) (scale int, isDecimal bool) {
	if parameters, _ := n.Props["connect.parameters"].(map[string]any); n.LogicalType == "" && n.Props["connect.name"] == envelope.DecimalName {
		places, err := strconv.Atoi(fmt.Sprint(parameters["scale"]))
		return places, err == nil && n.Type == "bytes"
	}
	places, _ := n.Props["scale"].(int64) // 0 if it is left out
	return int(places), n.LogicalType == anyDecimal && (n.Type == "bytes" || n.Type == "fixed")
}

// Differences lists the fields in which two schemas differ by name or by type, as
// "after.price was int and is string". It is for the message about a schema that a
// registry finds incompatible.
func Differences(older []string, newer string) (found []string) {
	a, err1 := parse(older)
	b, err2 := parse([]string{newer})
	if err1 != nil || err2 != nil {
		return nil
	}
	done := map[*avro.SchemaNode]bool{}
	var compare func(path string, was, is *avro.SchemaNode)
	compare = func(path string, was, is *avro.SchemaNode) {
		if before, now := a.describe(was), b.describe(is); before != now {
			found = append(found, fmt.Sprintf("%s was %s and is %s", strings.TrimSuffix(path, "."), before, now))
			return
		}
		if was, is = a.record(was), b.record(is); was == nil || is == nil || done[is] {
			return
		}
		done[is] = true
		left := map[string]*avro.SchemaNode{}
		for i, f := range was.Fields {
			left[f.Name] = &was.Fields[i].Type
		}
		// Backwards, so that the row of an envelope goes by the name "after".
		for i := len(is.Fields) - 1; i >= 0; i-- {
			f := &is.Fields[i]
			switch _, hasDefault := f.Props[anyDefault]; {
			case left[f.Name] != nil:
				compare(path+f.Name+".", left[f.Name], &f.Type)
			case hasDefault:
				found = append(found, path+f.Name+" is new")
			default:
				found = append(found, path+f.Name+" is new, and has no default")
			}
			delete(left, is.Fields[i].Name)
		}
		for _, f := range was.Fields {
			if left[f.Name] != nil {
				found = append(found, path+f.Name+" is gone")
			}
		}
	}
	compare("", a.root, b.root)
	return found
}

func (t *target) describe(n *avro.SchemaNode) string {
	switch n = t.resolve(n); n.Type {
	case "union":
		var kinds []string
		optional := ""
		for i := range n.Branches {
			if n.Branches[i].Type == "null" {
				optional = "optional "
			} else {
				kinds = append(kinds, t.describe(&n.Branches[i]))
			}
		}
		return optional + strings.Join(kinds, " or ")
	case "array":
		return "array of " + t.describe(n.Items)
	case "map":
		return "map of " + t.describe(n.Values)
	}
	if places, ok := scale(n); ok {
		return fmt.Sprintf("decimal with %d places", places)
	}
	name, _ := n.Props["connect.name"].(string)
	return cmp.Or(n.LogicalType, units[name], n.Type)
}

// record returns the record that n is, or may be.
func (t *target) record(n *avro.SchemaNode) *avro.SchemaNode {
	for i := range n.Branches {
		if branch := t.record(&n.Branches[i]); branch != nil {
			return branch
		}
	}
	if n = t.resolve(n); n.Type != "record" {
		return nil
	}
	return n
}
