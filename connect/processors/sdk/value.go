package sdk

import (
	"math"
	"unsafe"

	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
)

// A Kind tells what a [Value] holds.
type Kind byte

// The kinds of value.
const (
	KindNull   Kind = abi.Null
	KindBool   Kind = abi.Bool
	KindInt    Kind = abi.Int
	KindFloat  Kind = abi.Float
	KindText   Kind = abi.String
	KindBytes  Kind = abi.Bytes
	KindList   Kind = abi.List // an array, or a map's keys and values in turn
	KindStruct Kind = abi.Struct
	KindRaw    Kind = abi.Raw
)

// A Value is a key, a row, a column or the like. It never changes, and the zero
// Value is null. One that came from the worker keeps its schema when it is
// returned, so any converter can write it. Reading it as another kind than its own
// gives zero.
type Value struct{ bytes abi.Value }

func (v Value) wire() abi.Value {
	if v.bytes == "" {
		return abi.NullValue
	}
	return v.bytes
}

func newValue(kind Kind, content string) Value {
	return finish(append(abi.Begin(make([]byte, 0, abi.HeadSize+len(content)), byte(kind), 0, 0), content...))
}

// finish takes b over.
func finish(b []byte) Value {
	return Value{abi.Value(unsafe.String(unsafe.SliceData(abi.End(b, 0)), len(b)))}
}

// Bool returns an optional boolean.
func Bool(b bool) Value {
	if b {
		return newValue(KindBool, "\x01")
	}
	return newValue(KindBool, "\x00")
}

// Int returns an optional int64.
func Int(n int64) Value { return newValue(KindInt, string(abi.AppendU64(nil, uint64(n)))) }

// Float returns an optional float64.
func Float(f float64) Value {
	return newValue(KindFloat, string(abi.AppendU64(nil, math.Float64bits(f))))
}

// Text returns an optional string.
func Text(s string) Value { return newValue(KindText, s) }

// Bytes returns optional bytes, which a converter will serialise.
func Bytes(b []byte) Value { return newValue(KindBytes, string(b)) }

// Raw returns a key, a value or a header's value that is written as it is,
// whatever the converter.
func Raw(b []byte) Value { return newValue(KindRaw, string(b)) }

// Struct returns an optional struct with no name.
func Struct(fields ...Field) Value {
	size := abi.HeadSize
	for _, f := range fields {
		size += 4 + len(f.Name) + len(f.Value.wire())
	}
	return finish(appendFields(abi.Begin(make([]byte, 0, size), abi.Struct, 0, 0), fields))
}

func appendFields(b []byte, fields []Field) []byte {
	for _, f := range fields {
		b = append(abi.AppendText(b, f.Name), f.Value.wire()...)
	}
	return b
}

// Kind tells what v holds.
func (v Value) Kind() Kind { return Kind(v.wire().Kind()) }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.Kind() == KindNull }

// IsAbsent reports whether v stands in for a column that the log has left out of
// an image, as it does with all but the key of an old row.
func (v Value) IsAbsent() bool { return v.wire().Mark() == abi.Absent }

// IsUnchanged reports whether v is the placeholder for a column that the log has
// left out because an update did not touch it.
func (v Value) IsUnchanged() bool { return v.wire().Mark() == abi.Unchanged }

func (v Value) read(kind Kind) abi.Reader {
	if v.Kind() != kind {
		return abi.Reader{}
	}
	return abi.Reader{Rest: v.bytes.Content()}
}

// Bool returns the content of a boolean.
func (v Value) Bool() bool { return v.read(KindBool).Rest == "\x01" }

// Int returns the content of an integer.
func (v Value) Int() int64 {
	r := v.read(KindInt)
	return int64(r.U64())
}

// Float returns the content of a float.
func (v Value) Float() float64 {
	r := v.read(KindFloat)
	return math.Float64frombits(r.U64())
}

// Text returns the content of a string, or of bytes.
func (v Value) Text() string {
	if kind := v.Kind(); kind != KindText && kind != KindBytes && kind != KindRaw {
		return ""
	}
	return v.bytes.Content()
}

// Items returns those of a list.
func (v Value) Items() (items []Value) {
	for r := v.read(KindList); r.Rest != ""; {
		items = append(items, Value{r.Value()})
	}
	return items
}

// Fields returns those of a struct.
func (v Value) Fields() (fields []Field) {
	for r := v.read(KindStruct); r.Rest != ""; {
		fields = append(fields, Field{r.Text(), Value{r.Value()}})
	}
	return fields
}

// Field returns a field of a struct, and null if there is none of that name.
func (v Value) Field(name string) Value {
	for r := v.read(KindStruct); r.Rest != ""; {
		if its, value := r.Text(), r.Value(); its == name {
			return Value{value}
		}
	}
	return Value{}
}

// With returns a struct with a field replaced, or added at its end. Any other
// value is returned as it is.
func (v Value) With(name string, value Value) Value {
	if v.Kind() != KindStruct {
		return v
	}
	before, after := v.cut(name)
	b := append(v.beginCopy(4+len(name)+len(value.wire())), before...)
	return finish(append(append(abi.AppendText(b, name), value.wire()...), after...))
}

// Without returns a struct less those of the named fields that it has. Any other
// value is returned as it is.
func (v Value) Without(names ...string) Value {
	for _, name := range names {
		if before, after := v.cut(name); v.Kind() == KindStruct && len(before) < len(v.bytes.Content()) {
			v = finish(append(append(v.beginCopy(0), before...), after...))
		}
	}
	return v
}

// cut returns a struct's bytes around a field. If it has none, all come before.
func (v Value) cut(name string) (before, after string) {
	r := v.read(KindStruct)
	for all := r.Rest; ; {
		if before = all[:len(all)-len(r.Rest)]; r.Rest == "" {
			return before, ""
		}
		if its, _ := r.Text(), r.Value(); its == name {
			return before, r.Rest
		}
	}
}

func (v Value) beginCopy(more int) []byte {
	return abi.Begin(make([]byte, 0, len(v.bytes)+more), abi.Struct, 0, v.bytes.Schema())
}

// Schema returns the schema of a value that came from the worker, as JsonConverter
// writes it, or else "". It tells the logical type, such as a decimal's scale, and
// is slow.
func (v Value) Schema() string { return describe(v.wire().Schema()) }
