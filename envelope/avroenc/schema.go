// Package avroenc encodes values in Avro's binary form, under the schemas that
// Confluent's AvroConverter makes of Connect's, and reads them back as JSON.
//
// [Schema] gives the text that is registered. [Plan] compiles a Connect schema
// against that text, or against any other that can hold the same data.
//
// This package is not for users, and may change in any release.
package avroenc

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// Options are settings of AvroConverter. The zero Options gives its defaults.
type Options struct {
	// Bare leaves out the connect.* properties, from which a sink gets Connect's schema back.
	Bare bool
	// Scrub replaces the characters that Avro does not allow in names.
	Scrub bool
	// KeepNull writes null also where a field has a default.
	KeepNull bool
	// OptionalMapKeys makes an Avro map also of one whose string keys are optional.
	OptionalMapKeys bool
	// Apicurio gives the schemas of that converter, which describes decimals a little differently.
	Apicurio bool
	// FieldDocs makes the documentation of a field's schema that of the field too.
	FieldDocs bool
	Encoding  Encoding
}

// An Encoding is a form of a datum.
type Encoding uint8

// The encodings.
const (
	// Confluents is Binary, but a datum that is bare bytes has no length.
	Confluents Encoding = iota
	Binary
	// JSON is that of Avro's specification, which names the branch of each union.
	JSON
)

const (
	ownNamespace = "io.confluent.connect.avro"
	// defaultPrecision stands in where a decimal states none.
	defaultPrecision = 64
)

var primitives = map[envelope.Type]string{
	envelope.TypeInt8: "int", envelope.TypeInt16: "int", envelope.TypeInt32: "int", envelope.TypeInt64: "long", envelope.TypeFloat32: "float",
	envelope.TypeFloat64: "double", envelope.TypeBoolean: "boolean", envelope.TypeString: "string", envelope.TypeBytes: "bytes",
}

var logicalTypes = map[string]string{
	envelope.DecimalName: "decimal", envelope.DateName: "date", envelope.TimeName: "time-millis", envelope.TimestampName: "timestamp-millis",
}

// Schema returns the Avro schema of s, character for character as Java prints it:
// a registry tells versions apart by their text.
func Schema(s *envelope.Schema, opts Options) (string, error) {
	w := writer{Options: opts, defined: map[string]bool{}, seen: map[string]bool{}, unnamed: map[*envelope.Schema]string{}}
	w.schema(s)
	return string(w.text), w.err
}

// RecordName returns the full name of the record that s becomes, or "" if it is no struct.
func RecordName(s *envelope.Schema, opts Options) string {
	if s.Type != envelope.TypeStruct {
		return ""
	}
	return (&writer{Options: opts, unnamed: map[*envelope.Schema]string{}}).recordName(s)
}

type writer struct {
	Options
	text []byte
	err  error
	// namespace is that of the enclosing record.
	namespace string
	// defined has the full names of the records so far, and seen the names of the
	// fields' schemas.
	defined, seen map[string]bool
	unnamed       map[*envelope.Schema]string
}

func (w *writer) raw(text string)     { w.text = append(w.text, text...) }
func (w *writer) quoted(text string)  { w.text = appendQuoted(w.text, text) }
func (w *writer) member(name string)  { w.raw(","); w.quoted(name); w.raw(":") }
func (w *writer) prop(name, v string) { w.member(name); w.quoted(v) }

func (w *writer) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

// schema puts the type of the default first in a union, as Avro once demanded.
// Confluent's converter does not do so for a struct.
func (w *writer) schema(s *envelope.Schema) {
	switch {
	case !s.Optional:
		w.base(s)
	case s.Default.IsNull() || s.Type == envelope.TypeStruct:
		w.raw(`["null",`)
		w.base(s)
		w.raw("]")
	default:
		w.raw("[")
		w.base(s)
		w.raw(`,"null"]`)
	}
}

func (w *writer) base(s *envelope.Schema) {
	start := len(w.text)
	switch {
	case s.Type == envelope.TypeStruct:
		if !w.record(w.recordName(s), s.Fields) {
			return
		}
	case s.Type == envelope.TypeArray:
		w.raw(`{"type":"array","items":`)
		w.schema(s.Elem)
	case s.Type == envelope.TypeMap && w.isObject(s):
		w.raw(`{"type":"map","values":`)
		w.schema(s.Elem)
	case s.Type == envelope.TypeMap:
		w.raw(`{"type":"array","items":`)
		w.entry(s)
	default:
		w.raw(`{"type":"` + primitives[s.Type] + `"`)
	}
	bare := len(w.text)
	if w.properties(s); len(w.text) == bare && primitives[s.Type] != "" {
		w.text = appendQuoted(w.text[:start], primitives[s.Type])
	} else {
		w.raw("}")
	}
}

func (o Options) isObject(s *envelope.Schema) bool {
	return s.Key.Type == envelope.TypeString && (!s.Key.Optional || o.OptionalMapKeys)
}

// entry writes the record that stands for one entry of a map that Avro's cannot hold.
func (w *writer) entry(s *envelope.Schema) {
	name := ownNamespace + ".MapEntry"
	if s.Name != "" {
		name = w.fullName(s.Name)
	}
	if w.record(name, []envelope.Field{{Name: "key", Schema: s.Key}, {Name: "value", Schema: s.Elem}}) {
		if s.Name != "" {
			w.prop("connect.internal.type", "MapEntry")
		}
		w.raw("}")
	}
}

func (w *writer) recordName(s *envelope.Schema) string {
	if s.Name != "" {
		return w.fullName(s.Name)
	}
	if s = s.AsOptional(); w.unnamed[s] == "" {
		if w.unnamed[s] = ownNamespace + ".ConnectDefault"; len(w.unnamed) > 1 {
			w.unnamed[s] += strconv.Itoa(len(w.unnamed))
		}
	}
	return w.unnamed[s]
}

// record writes a definition but for its closing brace. If there has been one, it
// writes the name alone, and returns false.
func (w *writer) record(fullName string, fields []envelope.Field) (open bool) {
	dot := strings.LastIndexByte(fullName, '.')
	namespace, name := fullName[:max(dot, 0)], fullName[dot+1:]
	if w.defined[fullName] {
		if namespace == w.namespace {
			fullName = name
		}
		w.quoted(fullName)
		return false
	}
	// A namespace is left to the registry: older ones take any.
	if w.defined[fullName] = true; !isName(name) {
		w.fail("Avro does not allow the name %q; set schema.name.adjustment.mode=avro on the connector, or scrub.invalid.names=true on the converter", fullName)
	}
	w.raw(`{"type":"record"`)
	if w.prop("name", name); namespace != w.namespace {
		w.prop("namespace", namespace)
	}
	defer func(outer string) { w.namespace = outer }(w.namespace)
	w.namespace = namespace
	w.raw(`,"fields":[`)
	taken := map[string]string{}
	for i, f := range fields {
		if i > 0 {
			w.raw(",")
		}
		if other, ok := taken[w.name(f.Name)]; ok {
			w.fail("the fields %q and %q have the same name in Avro; set field.name.adjustment.mode=avro_unicode, or rename one with ReplaceField", other, f.Name)
		}
		taken[w.name(f.Name)] = f.Name
		w.field(f)
	}
	w.raw("]")
	return true
}

func (w *writer) field(f envelope.Field) {
	name, s := w.name(f.Name), f.Schema
	if !isName(name) {
		w.fail("Avro does not allow the field name %q; set field.name.adjustment.mode=avro on the connector, or scrub.invalid.names=true on the converter", name)
	}
	again := w.seen[s.Name] && s.Name != ""
	w.seen[s.Name] = true
	w.raw(`{"name":`)
	w.quoted(name)
	w.member("type")
	w.schema(s)
	if w.FieldDocs && s.Doc != "" {
		w.prop("doc", s.Doc)
	}
	switch {
	case !s.Default.IsNull() && w.fitsAsDefault(s, s.Default):
		w.member("default")
		w.value(s, s.Default)
	case s.Default.IsNull() && s.Optional:
		w.raw(`,"default":null`)
	}
	if again && s.Type == envelope.TypeStruct && !w.Bare && !w.Apicurio {
		w.parameters(s) // the definition has those of the first field
	}
	w.raw("}")
}

func (w *writer) properties(s *envelope.Schema) {
	logical := logicalTypes[s.Name]
	if s.Name == envelope.DecimalName {
		switch scale, precision, err := digits(s); {
		case err != nil:
			w.fail("a decimal's scale or precision: %w", err)
		case !w.Apicurio:
			w.raw(fmt.Sprintf(`,"scale":%d,"precision":%d`, scale, precision))
		case scale < 0 || scale > precision:
			logical = ""
		default:
			defer w.raw(fmt.Sprintf(`,"precision":%d,"scale":%d`, precision, scale))
		}
	}
	if !w.Bare {
		if s.Doc != "" {
			w.prop("connect.doc", s.Doc)
		}
		if s.Version != 0 {
			w.raw(`,"connect.version":` + strconv.Itoa(s.Version))
		}
		if w.parameters(s); !s.Default.IsNull() {
			w.member("connect.default")
			w.value(s, s.Default)
		}
		if s.Name != "" {
			w.prop("connect.name", s.Name)
		}
		if s.Type == envelope.TypeInt8 || s.Type == envelope.TypeInt16 {
			w.prop("connect.type", strings.ToLower(s.Type.String()))
		}
	}
	if logical != "" {
		w.prop("logicalType", logical)
	}
}

func digits(decimal *envelope.Schema) (scale, precision int, err error) {
	scale, err = javatext.Scale(decimal)
	precision = defaultPrecision
	if text, ok := decimal.Param("connect.decimal.precision"); ok && err == nil {
		precision, err = strconv.Atoi(text)
	}
	return scale, precision, err
}

func (w *writer) parameters(s *envelope.Schema) {
	before := `,"connect.parameters":{`
	for _, p := range s.Params {
		w.raw(before)
		w.quoted(p.Name)
		w.raw(":")
		w.quoted(p.Value)
		before = ","
	}
	if len(s.Params) > 0 {
		w.raw("}")
	}
}

func isName(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}

func (o Options) fullName(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = o.name(part)
	}
	return strings.Join(parts, ".")
}

// name scrubs by way of Java's URLEncoder, which differs from Go's in two signs.
func (o Options) name(name string) string {
	if !o.Scrub || name == "" {
		return name
	}
	encoded := strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(name))
	if unicode.IsDigit(rune(encoded[0])) {
		encoded = "x" + encoded
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, encoded)
}
