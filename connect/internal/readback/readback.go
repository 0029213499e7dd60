// Package readback reads keys and values from a topic, for comparing them with a table.
//
// It shares no code with the encoders under package envelope: other people's libraries
// parse the bytes, so a fault in an encoder is not undone by its mirror image here.
package readback

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// A Converter is a [connect.Converter] whose output can be read back.
type Converter interface {
	ReadBack(cfg connect.Config, role connect.Role) (Format, error)
}

// A Format is how a converter has been set to write.
type Format struct {
	// Decode serves one goroutine.
	Decode Decoder
	// KeepNull is the setting that would stop the converter from writing a field's default
	// in place of null, as in "name=value". It is empty if it does not do so.
	KeepNull string
	// JSON turns data into that, for people to read. It is nil if data is best shown as it is.
	JSON func(ctx context.Context, data []byte, headers []kgo.RecordHeader) ([]byte, error)
}

// A Decoder returns the parts of data that want describes, matching fields by name. A
// field that data lacks is null, and a part of another type is a misfit. The result
// lasts until the next call, and no longer than data and the arena.
//
// An error other than [ErrUnreadable] says nothing about data.
type Decoder func(ctx context.Context, data []byte, headers []kgo.RecordHeader, want Want, arena *envelope.Arena) (envelope.Value, error)

// A Want is what to take from a key or a value.
type Want struct {
	Schema *envelope.Schema
	// Whole makes a misfit of a struct that has other fields than the schema's.
	Whole bool
}

// ErrUnreadable says that bytes are not in the converter's format.
var ErrUnreadable = errors.New("the record is not in the converter's format")

// misfit stands for a part that is not of the wanted type.
var misfit = envelope.Absent(envelope.String("misfit"))

// IsMisfit reports whether v, which a [Decoder] gave, stands for a part of another type.
func IsMisfit(v envelope.Value) bool { return v.IsAbsent() }

// A reading is what holds for all parts of one key or value.
type reading struct {
	arena  *envelope.Arena
	whole  bool
	scales scales
}

// array reads the elements of an array, which are the entries of a map if that is wanted.
func array[T any](arena *envelope.Arena, elements []T, want *envelope.Schema, field string,
	read func(T, *envelope.Schema, string) envelope.Value, entry func(T) (key, value T, ok bool),
) envelope.Value {
	switch want.Type {
	case envelope.TypeArray:
		items := arena.Values(len(elements))
		for i, e := range elements {
			items[i] = read(e, want.Elem, field)
		}
		return envelope.List(items)
	case envelope.TypeMap:
		items := arena.Values(2 * len(elements))
		for i, e := range elements {
			key, value, ok := entry(e)
			if !ok {
				return misfit
			}
			items[2*i], items[2*i+1] = read(key, want.Key, field), read(value, want.Elem, field)
		}
		return envelope.List(items)
	}
	return misfit
}
