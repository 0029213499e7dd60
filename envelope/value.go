package envelope

import (
	"bytes"
	"math"
	"slices"
	"unsafe"
)

// A Kind tells what a [Value] holds.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindBytes
	KindList
)

type presence uint8

const (
	present presence = iota
	absent
	unchanged
	constant
)

// A Value is one typed slot. The zero Value is null.
//
// A Value borrows the bytes or items that it was made from, usually from the
// [Arena] of its batch. Records share values, so nobody changes what one
// points to: a transform builds a new list instead.
//
// Where the source did not send a column, the slot is marked absent or
// unchanged, and holds the stand-in that converters write in its place.
type Value struct {
	_ [0]func() // == would compare addresses; use Equal
	p unsafe.Pointer
	n uint64 // the number, or the length at p
	tag
}

// A tag makes one field of two, because the compiler keeps a struct in
// registers only if it has at most four.
type tag struct {
	kind     Kind
	presence presence
}

// Bool returns a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{tag: tag{kind: KindBool}, n: 1}
	}
	return Value{tag: tag{kind: KindBool}}
}

// Int returns a value for an integer schema of any width.
func Int(i int64) Value { return Value{tag: tag{kind: KindInt}, n: uint64(i)} }

// Float returns a value for a float32 or float64 schema.
func Float(f float64) Value { return Value{tag: tag{kind: KindFloat}, n: math.Float64bits(f)} }

// Bytes returns a value for a bytes schema, or for a string schema if b is
// UTF-8. It does not copy b, and a nil b is empty, not null.
func Bytes(b []byte) Value {
	return Value{tag: tag{kind: KindBytes}, p: unsafe.Pointer(unsafe.SliceData(b)), n: uint64(len(b))}
}

// String is [Bytes] for a string.
func String(s string) Value {
	return Value{tag: tag{kind: KindBytes}, p: unsafe.Pointer(unsafe.StringData(s)), n: uint64(len(s))}
}

// List returns a struct of the given fields, an array of the given elements,
// or a map of the given keys and values in turn. It does not copy items.
func List(items []Value) Value {
	return Value{tag: tag{kind: KindList}, p: unsafe.Pointer(unsafe.SliceData(items)), n: uint64(len(items))}
}

// Constant returns a copy of a struct that borrows nothing, for many records to share.
// A converter may then encode it once.
func Constant(fields []Value) Value {
	v := List(fields).Clone()
	v.presence = constant
	return v
}

// Absent marks a column that the source left out of a row image, such as a
// column outside the key in the old row of a delete.
func Absent(standIn Value) Value {
	standIn.presence = absent
	return standIn
}

// Unchanged marks a column that the source left out because an update did not
// touch it.
func Unchanged(placeholder Value) Value {
	placeholder.presence = unchanged
	return placeholder
}

// Kind tells what v holds.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v, or its stand-in, is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsAbsent reports whether v was made by [Absent].
func (v Value) IsAbsent() bool { return v.presence == absent }

// IsUnchanged reports whether v was made by [Unchanged].
func (v Value) IsUnchanged() bool { return v.presence == unchanged }

// IsConstant reports whether v was made by [Constant]. For as long as it is held, no
// other value has its items.
func (v Value) IsConstant() bool { return v.presence == constant }

// Bool returns the content of a [KindBool] value.
func (v Value) Bool() bool { return v.n != 0 }

// Int returns the content of a [KindInt] value.
func (v Value) Int() int64 { return int64(v.n) }

// Float returns the content of a [KindFloat] value.
func (v Value) Float() float64 { return math.Float64frombits(v.n) }

// Bytes lends the content of a [KindBytes] value, and is nil for any other.
// The caller must not change it.
func (v Value) Bytes() []byte {
	if v.kind != KindBytes {
		return nil
	}
	return unsafe.Slice((*byte)(v.p), v.n)
}

// Text is [Value.Bytes] as a string. It is lent too: clone it to keep it
// beyond the batch.
func (v Value) Text() string {
	if v.kind != KindBytes {
		return ""
	}
	return unsafe.String((*byte)(v.p), v.n)
}

// Items lends the content of a [KindList] value, and is nil for any other.
// The caller must not change it.
func (v Value) Items() []Value {
	if v.kind != KindList {
		return nil
	}
	return unsafe.Slice((*Value)(v.p), v.n)
}

// Equal reports whether v and w hold the same data, however they are marked.
// Floats compare by their bits, so NaN equals itself.
func (v Value) Equal(w Value) bool {
	return v.kind == w.kind && v.n == w.n &&
		bytes.Equal(v.Bytes(), w.Bytes()) &&
		slices.EqualFunc(v.Items(), w.Items(), Value.Equal)
}

// Clone returns a copy of v that borrows nothing.
func (v Value) Clone() Value {
	switch v.kind {
	case KindBytes:
		v.p = Bytes(bytes.Clone(v.Bytes())).p
	case KindList:
		items := make([]Value, v.n)
		for i, item := range v.Items() {
			items[i] = item.Clone()
		}
		if v.p = List(items).p; v.presence == constant {
			v.presence = present
		}
	}
	return v
}
