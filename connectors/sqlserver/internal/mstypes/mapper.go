package mstypes

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// Settings choose how values are represented.
var Settings = &connect.Settings{}

var (
	modesOf = semantic.DeclareModes(Settings.Group(capture.GroupConnector), semantic.TimeAdaptive)
	unfitOf = semantic.DeclareUnfitMode(Settings.Group(capture.GroupConnector), "a `datetime2(7)` after the year 2262")
)

// A Decoder turns a value of the driver's, other than nil, into that of an event.
type Decoder func(v any, a *envelope.Arena) (envelope.Value, error)

// A Mapping is the plan for one column. Its Schema is nil if events leave it out.
type Mapping struct {
	capture.Column
	Decode Decoder
	// Filler stands for a value that a row lacks. It is null if the column allows that.
	Filler envelope.Value
}

// ErrOtherType is the error of a value that is not of its column's type.
var ErrOtherType = errors.New("the value is not of the type that the column had when it was looked up")

// A codec is all that depends on a type.
type codec struct {
	schema envelope.Schema
	decode Decoder
	zero   any
}

// Map plans a column. table names it in warnings.
func Map(cfg connect.Config, log *slog.Logger, table string, c Column) Mapping {
	length, scale := c.Type.size()
	m := Mapping{Column: capture.Column{
		Name: c.Name, Length: length, TypeName: c.typeName(), SourceParams: semantic.SourceParams(c.Name, c.typeName(), length, scale, ""),
	}}
	codec, ok := codecOf(modesOf(cfg), c.Type)
	if !ok {
		return m
	}
	_, m.IsText = codec.zero.(string)
	constant := func(v any) envelope.Value {
		value, err := codec.decode(v, &envelope.Arena{})
		if err != nil {
			return envelope.Value{}
		}
		return value.Clone()
	}
	if literal := parseDefault(c); literal != nil {
		codec.schema.Default = constant(literal)
	}
	codec.schema.Optional = c.Nullable
	m.Schema, m.Decode, m.IsText = codec.schema.Intern(), codec.decode, m.IsText || c.Type.System == typeGUID
	if c.Nullable {
		m.Decode = tolerant(unfitOf(cfg), codec.decode, table+"."+c.Name, log)
	} else if m.Filler = m.Schema.Default; m.Filler.IsNull() {
		m.Filler = constant(codec.zero)
	}
	return m
}

func tolerant(mode semantic.UnfitMode, decode Decoder, column string, log *slog.Logger) Decoder {
	var failure error
	judge := mode.Tolerant(func([]byte, *envelope.Arena) (envelope.Value, error) { return envelope.Value{}, failure }, column, log)
	return func(v any, a *envelope.Arena) (value envelope.Value, err error) {
		if value, failure = decode(v, a); failure == nil {
			return value, nil
		}
		return judge(nil, a)
	}
}

// via joins the driver's form of a value to its representation.
func via[D, T any](zero D, read func(D, *envelope.Arena) T, enc semantic.Encoding[T]) codec {
	return codec{enc.Schema, func(v any, a *envelope.Arena) (envelope.Value, error) {
		d, ok := v.(D)
		if !ok {
			return envelope.Value{}, ErrOtherType
		}
		return enc.Encode(read(d, a), a)
	}, zero}
}

func plain[D any](zero D, t envelope.Type, encode func(D, *envelope.Arena) (envelope.Value, error)) codec {
	return via(zero, same[D], semantic.Encoding[D]{Schema: envelope.Schema{Type: t}, Encode: encode})
}

func same[T any](v T, _ *envelope.Arena) T { return v }

// copied makes the bytes count towards their batch.
func copied(b []byte, a *envelope.Arena) []byte { return a.Copy(b) }

func wallClock(t time.Time, _ *envelope.Arena) semantic.Moment { return semantic.WallClock(t) }
func timeOfDay(t time.Time, _ *envelope.Arena) time.Duration   { return semantic.WallClock(t).Clock }

func codecOf(modes semantic.Modes, t Type) (codec, bool) {
	epoch := time.Unix(0, 0).UTC()
	if t.NeedsCast() {
		t.System = typeNVarChar
	}
	switch t.System {
	case typeBit:
		return plain(false, envelope.TypeBoolean, func(v bool, _ *envelope.Arena) (envelope.Value, error) { return envelope.Bool(v), nil }), true
	case typeTinyInt, typeSmallInt:
		return integer(envelope.TypeInt16, math.MaxInt16), true
	case typeInt:
		return integer(envelope.TypeInt32, math.MaxInt32), true
	case typeBigInt:
		return integer(envelope.TypeInt64, math.MaxInt64), true
	case typeReal:
		return codec{envelope.Schema{Type: envelope.TypeFloat32}, single, 0.0}, true
	case typeFloat:
		return plain(0.0, envelope.TypeFloat64, func(v float64, _ *envelope.Arena) (envelope.Value, error) { return envelope.Float(v), nil }), true
	case typeDecimal, typeNumeric, typeMoney, typeSmallMoney:
		return via([]byte("0"), copied, modes.Decimal.Fixed(t.Precision, t.Scale)), true
	case typeChar, typeVarChar, typeText, typeNChar, typeNVarChar, typeNText, typeXML:
		return plain("", envelope.TypeString, func(v string, a *envelope.Arena) (envelope.Value, error) {
			return envelope.Bytes(a.Keep(append(a.Reserve(len(v)), v...))), nil
		}), true
	case typeGUID:
		return plain(make([]byte, len(guidOrder)), envelope.TypeString, guid), true
	case typeBinary, typeVarBinary, typeImage, typeRowVersion, typeCLR:
		return via([]byte{}, copied, modes.Binary.Encoding()), true
	case typeDate:
		return via(epoch, wallClock, modes.Time.Date()), true
	case typeTime:
		return via(epoch, timeOfDay, modes.Time.Time(t.Scale)), true
	case typeDateTime, typeSmallDateTime, typeDateTime2:
		return via(epoch, wallClock, modes.Time.Timestamp(t.Scale)), true
	case typeDateTimeOffset:
		return via(epoch, same[time.Time], modes.Time.OffsetTimestamp(t.Scale)), true
	}
	return codec{}, false
}

func integer(t envelope.Type, most int64) codec {
	return plain(int64(0), t, func(v int64, _ *envelope.Arena) (envelope.Value, error) {
		if v > most || v < -most-1 {
			return envelope.Value{}, ErrOtherType
		}
		return envelope.Int(v), nil
	})
}

// single takes either width: the driver widens a real only if its column is nullable.
func single(v any, _ *envelope.Arena) (envelope.Value, error) {
	switch v := v.(type) {
	case float32:
		return envelope.Float(float64(v)), nil
	case float64:
		return envelope.Float(float64(float32(v))), nil
	}
	return envelope.Value{}, ErrOtherType
}

// guidOrder is the order in which the bytes on the wire are written out.
var guidOrder = [...]int{3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}

func guid(wire []byte, a *envelope.Arena) (envelope.Value, error) {
	const digits = "0123456789ABCDEF"
	if len(wire) != len(guidOrder) {
		return envelope.Value{}, fmt.Errorf("%w: it has %d bytes", ErrOtherType, len(wire))
	}
	text := a.Reserve(36)
	for i, from := range guidOrder {
		if i >= 4 && i <= 10 && i%2 == 0 {
			text = append(text, '-')
		}
		text = append(text, digits[wire[from]>>4], digits[wire[from]&15])
	}
	return envelope.Bytes(a.Keep(text)), nil
}
