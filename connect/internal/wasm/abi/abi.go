// Package abi has the bytes that a worker and a WebAssembly processor exchange,
// as docs/module-interface.md specifies them. It is compiled into both, and so imports
// nothing.
package abi

// The kinds of value.
const (
	Null = iota
	Bool
	Int
	Float
	String
	Bytes
	List
	Struct
	Raw
)

// The marks of a value that stands in for a column which the log lacks.
const (
	Absent    = 1
	Unchanged = 2
)

// The first byte of a reply.
const (
	Done = iota
	Failed
)

// AnyPartition leaves a record's partition to its key.
const AnyPartition = -1

// HeadSize is that of a value's kind, mark, schema and length.
const HeadSize = 10

// AppendU32 appends a number of four bytes.
func AppendU32(b []byte, n uint32) []byte {
	return append(b, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

// AppendU64 appends one of eight.
func AppendU64(b []byte, n uint64) []byte { return AppendU32(AppendU32(b, uint32(n)), uint32(n>>32)) }

// AppendText appends s after its length.
func AppendText(b []byte, s string) []byte { return append(AppendU32(b, uint32(len(s))), s...) }

// Begin starts a value. Append its content, and call [End].
func Begin(b []byte, kind, mark byte, schema uint32) []byte {
	return AppendU32(AppendU32(append(b, kind, mark), schema), 0)
}

// End sets the length of the value that began at b[start].
func End(b []byte, start int) []byte {
	n, at := len(b)-start-HeadSize, b[start+HeadSize-4:start+HeadSize]
	at[0], at[1], at[2], at[3] = byte(n), byte(n>>8), byte(n>>16), byte(n>>24)
	return b
}

// U32 reads the number at the start of s.
func U32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// U64 does the same for eight bytes.
func U64(s string) uint64 { return uint64(U32(s)) | uint64(U32(s[4:]))<<32 }

// A Value is the bytes of one, with its head.
type Value string

// Kind tells what v holds.
func (v Value) Kind() byte { return v[0] }

// Mark is 0, [Absent] or [Unchanged].
func (v Value) Mark() byte { return v[1] }

// Schema is the worker's number for v's schema, or 0.
func (v Value) Schema() uint32 { return U32(string(v[2:])) }

// Content is what follows the head.
func (v Value) Content() string { return string(v[HeadSize:]) }

// NullValue has no schema.
const NullValue Value = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// A Reader takes bytes apart. Past their end it gives zeros, and sets Short.
type Reader struct {
	Rest  string
	Short bool
}

func (r *Reader) take(n uint64, otherwise string) string {
	if n > uint64(len(r.Rest)) {
		r.Rest, r.Short = "", true
		return otherwise
	}
	s := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return s
}

// Byte reads one.
func (r *Reader) Byte() byte { return r.take(1, string(NullValue))[0] }

// U32 reads a number of four bytes.
func (r *Reader) U32() uint32 { return U32(r.take(4, string(NullValue))) }

// U64 reads one of eight.
func (r *Reader) U64() uint64 { return U64(r.take(8, string(NullValue))) }

// Text reads a length and that many bytes.
func (r *Reader) Text() string { return r.take(uint64(r.U32()), "") }

// Value reads a value, without looking into its content.
func (r *Reader) Value() Value {
	size := uint64(HeadSize)
	if len(r.Rest) >= HeadSize {
		size += uint64(U32(r.Rest[HeadSize-4:]))
	}
	return Value(r.take(size, string(NullValue)))
}
