package mytypes

import (
	"bytes"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes/charset"
	"github.com/spoorcdc/spoor/envelope"
)

// The server converts a snapshot's text to UTF-8. The binlog has the column's own bytes.
func textCodec(set *charset.Set, col *ddl.Column) *codec {
	c := &codec{schema: envelope.Schema{Type: envelope.TypeString}, fromText: asIs, isText: true}
	c.literal = func(d ddl.Default) (string, bool) {
		text, ok := stringLiteral(d)
		if d.Kind == ddl.DefaultHex || d.Kind == ddl.DefaultBits {
			text = string(set.Append(nil, []byte(text)))
		}
		return text, ok
	}
	if col.Debezium.TypeName == "JSON" { // MariaDB's, in a table that was created while streaming
		c.schema, c.isText, c.zero = semantic.JSON(), false, "{}"
	}
	fromLog := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		if set.IsUTF8(cell) {
			return envelope.Bytes(cell), nil
		}
		return envelope.Bytes(a.Keep(set.Append(a.Reserve(set.Room(len(cell))), cell))), nil
	}
	if col.Type == ddl.Char {
		c.fromText, fromLog = unpadded(c.fromText), unpadded(fromLog)
	}
	c.fromLog = stringForms(col, col.Length*set.MaxLen, fromLog)
	return c
}

func unpadded(decode Decoder) Decoder {
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		v, err := decode(cell, a)
		return envelope.Bytes(bytes.TrimRight(v.Bytes(), " ")), err
	}
}

func binaryCodec(mode semantic.BinaryMode, col *ddl.Column) *codec {
	enc := mode.Encoding()
	decode := enc.Encode
	if size := col.Length; col.Type == ddl.Binary {
		decode = func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
			return enc.Encode(padded(cell, size, a), a)
		}
	}
	return &codec{schema: enc.Schema, fromText: decode, fromLog: stringForms(col, col.Length, decode), literal: stringLiteral}
}

// padded puts back the zeros that the binlog drops from the end of a BINARY.
func padded(cell []byte, size int, a *envelope.Arena) []byte {
	if len(cell) >= size {
		return cell
	}
	whole := a.Reserve(size)[:size]
	clear(whole[copy(whole, cell):])
	return a.Keep(whole)
}

// stringForms also compares the room in bytes, which shows most mistakes about
// a character set.
func stringForms(col *ddl.Column, room int, decode Decoder) func(binlog.Column) Decoder {
	switch varying := col.Type == ddl.VarChar || col.Type == ddl.VarBinary; {
	case col.Type == ddl.Char || col.Type == ddl.Binary:
		return exactly(binlog.TypeString, room, decode)
	case varying && col.Compressed:
		return exactly(binlog.TypeVarcharCompressed, room+1, inflated(decode))
	case varying:
		return exactly(binlog.TypeVarchar, room, decode)
	case col.Compressed:
		return only(binlog.TypeBlobCompressed, inflated(decode))
	default:
		return only(binlog.TypeBlob, decode)
	}
}
