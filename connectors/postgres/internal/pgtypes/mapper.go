// Package pgtypes maps a PostgreSQL column to the schema that Debezium gives
// it, and the column's text form to values of that schema.
//
// A snapshot's rows and the log's tuples are both text, and go through the same
// decoder, so they cannot disagree. The text must come from a session that has
// the [SessionSettings].
//
// A [Mapper] reads a type from the catalog (catalog.go), and compiles it under
// the connector's modes into a codec (codec.go). Each family of types has its
// codecs in a file of its own.
package pgtypes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// A Querier is a connection to the captured database.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// A Column is the definition of a table's column.
type Column struct {
	Name   string
	OID    uint32
	TypMod int32
	// NotNull is set if the column or its domain says so.
	NotNull bool
	// Default is the expression as pg_get_expr gives it, or "" for none.
	Default string
	// TypeNamespace and TypeName come from pgoutput's Type message, if there
	// was one. They are all that is left of a type that has since been dropped.
	TypeNamespace, TypeName string
}

// ErrStaleType says that a value has an enum label that the mapping's schema
// does not list. Call [Mapper.Forget] and map the column again. If the new
// mapping says so too, the label has been renamed since the row was written:
// decode with [Mapping.Lenient].
var ErrStaleType = errors.New("the value has an enum label that its type did not have when it was read")

// A Mapping is how one column appears in records. It never changes, and is safe
// for concurrent use.
type Mapping struct {
	// Schema has the column's default. It is optional unless the column is NOT
	// NULL, and for some geometric types even then.
	Schema *envelope.Schema
	// Decode turns a text form, never SQL NULL, into a value. text must live as
	// long as the arena; the value may borrow it. The value is null only where
	// event.converting.failure.handling.mode says so. Errors quote no row data.
	Decode func(text []byte, a *envelope.Arena) (envelope.Value, error)
	// Lenient is Decode, but lets any enum label pass.
	Lenient func(text []byte, a *envelope.Arena) (envelope.Value, error)
	// Placeholder stands for an unchanged TOAST value. It is never null.
	Placeholder envelope.Value
	// Filler stands for a column that an old row lacks, and for a null in a NOT
	// NULL column. It is null if the column allows that.
	Filler envelope.Value
	// IsText tells whether masks and hashes apply.
	IsText bool
	// SourceParams are what column.propagate.source.type adds to Schema's.
	SourceParams []envelope.Param
	// TypeName is what datatype.propagate.source.type matches.
	TypeName string
	// DriverLength is the length that the JDBC driver reports for any type, or
	// -1 if it has none. Debezium truncates a column's strings and bytes, and
	// marks its schema, unless this is between 0 and the limit.
	DriverLength int
}

// A Mapper maps the columns of one database. It is not safe for concurrent use.
type Mapper struct {
	options options
	catalog catalog
	log     *slog.Logger
}

// NewMapper returns a mapper for a configuration that was parsed with
// [Settings]. It queries db as it meets types that it does not know yet.
func NewMapper(cfg connect.Config, db Querier, log *slog.Logger) *Mapper {
	return &Mapper{readOptions(cfg), catalog{db: db, types: map[uint32]*pgType{}}, log}
}

// Forget drops all that the mapper has read from the catalog.
func (m *Mapper) Forget() { clear(m.catalog.types) }

// Map returns the column's mapping, or nil if records leave the column out
// because Debezium has no schema for its type.
func (m *Mapper) Map(ctx context.Context, col Column) (*Mapping, error) {
	t, err := m.catalog.typeOf(ctx, col)
	if err != nil {
		return nil, fmt.Errorf("read the type of column %q: %w", col.Name, err)
	}
	if root, _ := t.root(col.TypMod); m.options.Decimal == semantic.DecimalPrecise && root.moneyScale > m.options.moneyDigits {
		m.log.Warn("Amounts of money are rounded; raise money.fraction.digits to keep them exact",
			"column", col.Name, "digits", root.moneyScale)
	}
	return m.mapping(col, t), nil
}

func (m *Mapper) mapping(col Column, t *pgType) *Mapping {
	root, typmod := t.root(col.TypMod)
	c := m.options.codec(root, typmod)
	if c == nil {
		return nil
	}
	schema := c.schema
	schema.Optional = schema.Optional || !col.NotNull
	if t == root { // Debezium gives a column of a domain no default
		schema.Default = c.defaultValue(t, col.Default)
	}
	size := driverSize(root, typmod)
	mapping := &Mapping{
		Schema:       schema.Intern(),
		Decode:       m.tolerant(col, c.decode),
		Placeholder:  c.placeholder,
		IsText:       c.isText,
		TypeName:     driverTypeName(t, col.Default),
		DriverLength: size.length,
	}
	mapping.SourceParams = semantic.SourceParams(col.Name, mapping.TypeName, size.length, size.scale, "")
	if mapping.Placeholder.IsNull() {
		mapping.Placeholder = placeholderFor(&schema, m.options.placeholder)
	}
	if mapping.Lenient = mapping.Decode; c.lenient != nil {
		mapping.Lenient = m.tolerant(col, c.lenient)
	}
	if mapping.Filler = mapping.Schema.Default; !col.NotNull {
		mapping.Filler = envelope.Value{}
	} else if mapping.Filler.IsNull() {
		mapping.Filler = c.zero
	}
	return mapping
}

// tolerant turns values that do not fit into null, if the user asked for that.
func (m *Mapper) tolerant(col Column, decode decoder) decoder {
	if col.NotNull {
		return decode
	}
	return m.options.unfit.Tolerant(decode, col.Name, m.log)
}
