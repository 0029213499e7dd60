// Package mytypes maps a MySQL or MariaDB column to the schema that Debezium
// gives it, and the column's cells to values of that schema.
//
// A cell comes in two forms: as text from a snapshot's query, and packed from
// the binlog. A [Mapper] compiles a column under the connector's modes into a
// codec (codec.go), which reads either form into the same Go value and then
// represents that. Each family of types has its codecs in a file of its own.
package mytypes

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes/charset"
	"github.com/spoorcdc/spoor/envelope"
)

// A Decoder turns a cell, never SQL NULL, into a value. The cell must live as
// long as the arena, since the value may borrow it. The value is null only for
// a zero date, and where event.converting.failure.handling.mode says so. Errors
// quote no row data, and do not name the column.
type Decoder = semantic.Decoder

// A Mapping is how one column appears in records. It never changes, and is safe
// for concurrent use.
type Mapping struct {
	// Column is ready for [capture.Rules.Plan]. Its Schema is never nil.
	capture.Column
	// Select is what a snapshot's query must ask for. Mostly it is the quoted name.
	Select string
	// FromText decodes the result of Select in the text protocol, on a
	// connection that has run [SessionSQL].
	FromText Decoder
	// Filler stands for a column that a row lacks, as under an overridden
	// snapshot query. It is null if the column allows that.
	Filler envelope.Value

	definition string
	fromLog    func(binlog.Column) Decoder
}

// FromLog returns the decoder of the column's cells, without their length
// prefix, under a table map. It fails if the map does not fit the definition.
func (m *Mapping) FromLog(wire binlog.Column) (Decoder, error) {
	if decode := m.fromLog(wire); decode != nil {
		return decode, nil
	}
	return nil, fmt.Errorf("column %s is defined as %s, but the binlog has %s", m.Name, m.definition, describeWire(wire))
}

// A Mapper maps the columns of one server. It is not safe for concurrent use.
type Mapper struct {
	options  options
	charsets *charset.Cache
	log      *slog.Logger
}

// NewMapper returns a mapper for a configuration that was parsed with
// [Settings] and has passed [Check]. It calls query only when it first meets
// a character set other than Unicode's, latin1 and ascii.
func NewMapper(cfg connect.Config, query charset.Query, log *slog.Logger) *Mapper {
	return &Mapper{readOptions(cfg), charset.NewCache(query), log}
}

// ToUTF8 converts a statement from its client's character set.
func (m *Mapper) ToUTF8(ctx context.Context, charsetName string, text []byte) (string, error) {
	set, err := m.charsets.Get(ctx, charsetName)
	if err != nil {
		return "", err
	}
	return string(set.Append(nil, text)), nil
}

// Map returns the mapping of a column of the named table.
func (m *Mapper) Map(ctx context.Context, table ddl.Name, col *ddl.Column) (*Mapping, error) {
	name := table.String() + "." + col.Name
	c, err := m.codec(ctx, name, col)
	if err != nil {
		return nil, fmt.Errorf("map column %s: %w", name, err)
	}
	schema, comment := c.schema, ""
	schema.Optional = schema.Optional || col.Nullable || col.Debezium.Optional
	schema.Default = c.defaultValue(col)
	if m.options.comments && col.Debezium.Comment != nil {
		comment = *col.Debezium.Comment
		schema.Doc = comment
	}
	length, scale := orUnset(col.Debezium.Length), orUnset(col.Debezium.Scale)
	mapping := &Mapping{
		Column: capture.Column{
			Name:         col.Name,
			Schema:       schema.Intern(),
			IsText:       c.isText,
			Length:       length,
			TypeName:     col.Debezium.TypeName,
			SourceParams: semantic.SourceParams(col.Name, col.Debezium.TypeName, length, scale, comment),
		},
		Select:     conn.QuoteName(col.Name) + c.selectSuffix,
		definition: describe(col),
	}
	if !col.Nullable {
		if mapping.Filler = mapping.Schema.Default; mapping.Filler.IsNull() {
			mapping.Filler = c.zeroValue()
		}
	}
	finish := func(decode Decoder) Decoder {
		switch {
		case decode == nil:
			return nil
		case col.Nullable:
			return m.options.unfit.Tolerant(decode, name, m.log)
		case c.hasZeroDates:
			return orElse(decode, mapping.Filler)
		default:
			return decode
		}
	}
	mapping.FromText = finish(c.fromText)
	mapping.fromLog = func(wire binlog.Column) Decoder { return finish(c.fromLog(wire)) }
	return mapping, nil
}

func orElse(decode Decoder, standIn envelope.Value) Decoder {
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		v, err := decode(cell, a)
		if err == nil && v.IsNull() {
			return standIn, nil
		}
		return v, err
	}
}

func orUnset(n *int) int {
	if n == nil {
		return -1
	}
	return *n
}
