package mytypes

import (
	"context"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// A codec is a column's type, compiled under the connector's modes.
type codec struct {
	schema   envelope.Schema
	fromText Decoder
	// fromLog gives nil for a column of a table map that is not of this type.
	fromLog      func(binlog.Column) Decoder
	selectSuffix string
	// zero is the text of the value that stands in where null cannot.
	zero string
	// ownZero, unless it is null, is that value itself.
	ownZero envelope.Value
	// literal turns a default into the text that a row would have. It is nil
	// for a type whose schema never has a default.
	literal      func(ddl.Default) (text string, ok bool)
	isText       bool // masks and hashes apply
	hasZeroDates bool // the decoders may give null
}

func (m *Mapper) codec(ctx context.Context, name string, col *ddl.Column) (*codec, error) {
	switch col.Type {
	case ddl.TinyInt, ddl.SmallInt, ddl.MediumInt, ddl.Int, ddl.BigInt:
		return m.integerCodec(name, col)
	case ddl.Decimal:
		return decimalCodec(m.options.Decimal, col), nil
	case ddl.Float, ddl.Double:
		return floatCodec(col), nil
	case ddl.Bit:
		return bitCodec(col.Length), nil
	case ddl.Year:
		return yearCodec(), nil
	case ddl.Date, ddl.DateTime, ddl.Timestamp:
		return m.options.dateCodec(col), nil
	case ddl.Time:
		return timeCodec(m.options.Time, col), nil
	case ddl.Char, ddl.VarChar, ddl.TinyText, ddl.Text, ddl.MediumText, ddl.LongText:
		set, err := m.charsets.Get(ctx, col.Charset)
		if err != nil {
			return nil, err
		}
		return textCodec(set, col), nil
	case ddl.Binary, ddl.VarBinary, ddl.TinyBlob, ddl.Blob, ddl.MediumBlob, ddl.LongBlob:
		return binaryCodec(m.options.Binary, col), nil
	case ddl.Enum:
		return enumCodec(col.Labels), nil
	case ddl.Set:
		return setCodec(col.Labels), nil
	case ddl.JSON:
		return jsonCodec(), nil
	case ddl.Vector:
		return vectorCodec(), nil
	case ddl.UUID, ddl.Inet4, ddl.Inet6:
		return addressCodec(col.Type), nil
	case ddl.Point:
		return pointCodec(), nil
	case ddl.Geometry, ddl.LineString, ddl.Polygon, ddl.MultiPoint, ddl.MultiLineString, ddl.MultiPolygon, ddl.GeometryCollection:
		return geometryCodec(), nil
	default:
		return nil, fmt.Errorf("spoor does not know the type %q; leave the column out with column.exclude.list", col.Type)
	}
}

func (c *codec) zeroValue() envelope.Value {
	if !c.ownZero.IsNull() {
		return c.ownZero
	}
	v, _ := c.fromText([]byte(c.zero), &envelope.Arena{})
	return v.Clone()
}

// via joins a reader of one form of a value to the value's representation.
func via[T any](read func(cell []byte) (T, bool), enc semantic.Encoding[T], bad error) Decoder {
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		v, ok := read(cell)
		if !ok {
			return envelope.Value{}, bad
		}
		return enc.Encode(v, a)
	}
}

// only is the fromLog of a type that has one form in the binlog.
func only(wireType binlog.ColumnType, decode Decoder) func(binlog.Column) Decoder {
	return func(wire binlog.Column) Decoder { return when(wire.Type == wireType, decode) }
}

// exactly is only, with the metadata compared too.
func exactly(wireType binlog.ColumnType, meta int, decode Decoder) func(binlog.Column) Decoder {
	return func(wire binlog.Column) Decoder { return when(wire.Type == wireType && int(wire.Meta) == meta, decode) }
}

func when(fits bool, decode Decoder) Decoder {
	if !fits {
		return nil
	}
	return decode
}

func asIs(cell []byte, _ *envelope.Arena) (envelope.Value, error) { return envelope.Bytes(cell), nil }

func malformed(what string) error { return fmt.Errorf("the cell is not %s", what) }

// bigEndian and littleEndian read an unsigned number of up to 8 bytes.
func bigEndian(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}

func littleEndian(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

// signed extends the sign of a number of so many bytes.
func signed(n uint64, size int) int64 { return int64(n<<(64-8*size)) >> (64 - 8*size) }

// appendDigits writes the last width digits of n, with leading zeros.
func appendDigits(dst []byte, n uint64, width int) []byte {
	dst = append(dst, "000000000"[:width]...)
	for i := len(dst) - 1; i >= len(dst)-width; i, n = i-1, n/10 {
		dst[i] = '0' + byte(n%10)
	}
	return dst
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
