// Package textenc encodes values in the two plain-text forms that Connect has:
// that of Java's toString, and that of its headers.
//
// In both, a null value gives Kafka's null, and the encoders do not allocate.
//
// This package is not for users, and may change in any release.
package textenc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// PlanToString compiles a schema for the form that StringConverter writes, such
// as Struct{id=1,tags=[a, b]}. Bytes are in base64, where Java would print an
// address or a buffer's size.
func PlanToString(schema *envelope.Schema) (envelope.Encoder, error) {
	return toString.plan(schema)
}

// PlanHeader compiles a schema for the form that SimpleHeaderConverter writes,
// such as {"id":1,"tags":["a","b"]}. It resembles JSON, but escapes less and
// does not quote dates.
func PlanHeader(schema *envelope.Schema) (envelope.Encoder, error) {
	return header.plan(schema)
}

// A form is what sets one text form apart from the other.
type form struct {
	structOpening string
	comma, equals string // between the entries of a list, and after a key or a name
	quotes        bool   // around text and bytes that are inside something
	omitsNull     bool   // from structs; otherwise a default stands in
	appendDate    func(dst []byte, millis int64) []byte
}

var (
	toString = &form{structOpening: "Struct{", comma: ", ", equals: "=", omitsNull: true, appendDate: javatext.AppendDate}
	header   = &form{structOpening: "{", comma: ",", equals: ":", quotes: true, appendDate: appendHeaderDate}
)

var errMisfit = errors.New("a value does not fit its schema, which is a fault in the connector or a transform")

func (f *form) plan(s *envelope.Schema) (envelope.Encoder, error) {
	if s == nil {
		return func([]byte, envelope.Value) ([]byte, error) { return nil, nil }, nil
	}
	outermost := *f
	outermost.quotes = f.quotes && s.Type != envelope.TypeString && s.Type != envelope.TypeBytes
	encode, err := outermost.compile(s)
	if err != nil {
		return nil, err
	}
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		if v.IsNull() {
			return nil, nil
		}
		return encode(dst, v)
	}, nil
}

// compile returns an encoder for any value but null.
func (f *form) compile(s *envelope.Schema) (envelope.Encoder, error) {
	switch s.Name {
	case envelope.DecimalName:
		scale, err := javatext.Scale(s)
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			return javatext.AppendDecimal(dst, v.Bytes(), scale), nil
		}, err
	case envelope.DateName:
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			return f.appendDate(dst, v.Int()*javatext.DayMillis), nil
		}, nil
	case envelope.TimeName, envelope.TimestampName:
		return func(dst []byte, v envelope.Value) ([]byte, error) { return f.appendDate(dst, v.Int()), nil }, nil
	}
	switch s.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		return func(dst []byte, v envelope.Value) ([]byte, error) { return javatext.AppendInt(dst, v.Int()), nil }, nil
	case envelope.TypeFloat32:
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			return javatext.AppendFloat(dst, v.Float(), 32), nil
		}, nil
	case envelope.TypeFloat64:
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			return javatext.AppendFloat(dst, v.Float(), 64), nil
		}, nil
	case envelope.TypeBoolean:
		return func(dst []byte, v envelope.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Bool()), nil }, nil
	case envelope.TypeString:
		return func(dst []byte, v envelope.Value) ([]byte, error) { return f.appendText(dst, v.Bytes()), nil }, nil
	case envelope.TypeBytes:
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			return f.quote(base64.StdEncoding.AppendEncode(f.quote(dst), v.Bytes())), nil
		}, nil
	case envelope.TypeArray:
		return f.compileList("[]", s.Elem)
	case envelope.TypeMap:
		return f.compileList("{}", s.Key, s.Elem)
	case envelope.TypeStruct:
		return f.compileStruct(s)
	}
	return nil, fmt.Errorf("schema %q is of no known type", s.Name)
}

// compileList takes the schema of an element, or those of a key and a value.
func (f *form) compileList(brackets string, parts ...*envelope.Schema) (_ envelope.Encoder, err error) {
	encoders := make([]envelope.Encoder, len(parts))
	for i, part := range parts {
		if encoders[i], err = f.compile(part); err != nil {
			return nil, err
		}
	}
	return func(dst []byte, v envelope.Value) (_ []byte, err error) {
		dst = append(dst, brackets[0])
		for i, item := range v.Items() {
			part := i % len(encoders)
			if part > 0 {
				dst = append(dst, f.equals...)
			} else if i > 0 {
				dst = append(dst, f.comma...)
			}
			if dst, err = appendOrNull(dst, encoders[part], item); err != nil {
				return nil, err
			}
		}
		return append(dst, brackets[1]), nil
	}, nil
}

func (f *form) compileStruct(s *envelope.Schema) (_ envelope.Encoder, err error) {
	labels := make([][]byte, len(s.Fields))
	encoders := make([]envelope.Encoder, len(s.Fields))
	for i, field := range s.Fields {
		labels[i] = append(f.appendText(nil, []byte(field.Name)), f.equals...)
		if encoders[i], err = f.compile(field.Schema); err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return func(dst []byte, v envelope.Value) (_ []byte, err error) {
		if len(v.Items()) != len(encoders) {
			return nil, errMisfit
		}
		dst = append(dst, f.structOpening...)
		start := len(dst)
		for i, item := range v.Items() {
			if item.IsNull() {
				if f.omitsNull {
					continue
				}
				item = s.Fields[i].Schema.Default
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			if dst, err = appendOrNull(append(dst, labels[i]...), encoders[i], item); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}, nil
}

func appendOrNull(dst []byte, encode envelope.Encoder, v envelope.Value) ([]byte, error) {
	if v.IsNull() {
		return append(dst, "null"...), nil
	}
	return encode(dst, v)
}

func (f *form) quote(dst []byte) []byte {
	if f.quotes {
		return append(dst, '"')
	}
	return dst
}

func (f *form) appendText(dst, text []byte) []byte {
	if !f.quotes {
		return javatext.AppendText(dst, text)
	}
	dst = append(dst, '"')
	from := 0
	for i, b := range text {
		if b == '"' || b == '\\' {
			dst, from = append(javatext.AppendText(dst, text[from:i]), '\\'), i
		}
	}
	return append(javatext.AppendText(dst, text[from:]), '"')
}

// appendHeaderDate picks the layout by the value and not by the schema, as
// Connect does. So any date before 1970-01-02 shows as a time of day.
func appendHeaderDate(dst []byte, millis int64) []byte {
	layout := "2006-01-02T15:04:05.000Z"
	switch {
	case millis < javatext.DayMillis:
		layout = "15:04:05.000Z"
	case millis%javatext.DayMillis == 0:
		layout = time.DateOnly
	}
	return time.UnixMilli(millis).UTC().AppendFormat(dst, layout)
}
