package ddl

import "strings"

// A Name identifies a table, or a database when Table is empty.
type Name struct {
	Database string `json:"database"`
	Table    string `json:"table,omitempty"`
}

func (n Name) String() string {
	if n.Table == "" {
		return n.Database
	}
	return n.Database + "." + n.Table
}

// A Table is a definition at one point of the log. One that a Catalog has seen is never changed again,
// so its address identifies the version.
type Table struct {
	Name Name `json:"name"`
	// Unknown says why the definition is in doubt. When it is set, only Name means anything.
	Unknown string `json:"unknown,omitempty"`
	// MaybeView marks an unknown table that RENAME TABLE made of a name that the catalog lacked.
	MaybeView bool `json:"maybeView,omitempty"`
	// Columns are in the order of a row image, hidden ones included. See also MaxExtraColumns.
	Columns []Column `json:"columns,omitempty"`
	Indexes []Index  `json:"indexes,omitempty"`
	Charset string   `json:"charset,omitempty"`
	Engine  string   `json:"engine,omitempty"` // in lower case; empty for the server's default
	Comment string   `json:"comment,omitempty"`
	// Versioned marks MariaDB's system versioning, which logs a delete as an update of the RowEnd column,
	// and an old version of a row as an insert.
	Versioned bool `json:"versioned,omitempty"`
	// Sequence marks a MariaDB sequence, whose one row is logged like a table's.
	Sequence bool          `json:"sequence,omitempty"`
	Period   *Period       `json:"period,omitempty"`
	Debezium DebeziumTable `json:"debezium"`
}

// A Period is MariaDB's application-time period, which a key can name in place of its two columns.
type Period struct {
	Name  string `json:"name"`
	Start string `json:"start"`
	End   string `json:"end"`
}

// A Column is described as the server holds it, with synonyms and defaults resolved.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Length counts the characters of CHAR and VARCHAR, the bytes of BINARY and VARBINARY, the bits of BIT,
	// the digits of DECIMAL and of FLOAT(M,D), the dimensions of VECTOR, or an integer's declared display width.
	Length int `json:"length,omitempty"`
	// Scale counts the digits after the point, of a number or of the seconds of a time.
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	Zerofill bool `json:"zerofill,omitempty"`
	// Charset is set for text, ENUM and SET, in lower case. "utf8" is given as "utf8mb3".
	Charset string `json:"charset,omitempty"`
	// Labels are the members of an ENUM or SET, unescaped.
	Labels        []string `json:"labels,omitempty"`
	Nullable      bool     `json:"nullable,omitempty"`
	Default       Default  `json:"default,omitzero"`
	AutoIncrement bool     `json:"autoIncrement,omitempty"`
	Generated     bool     `json:"generated,omitempty"`
	// Invisible columns are left out of SELECT *, but can be selected by name.
	Invisible bool `json:"invisible,omitempty"`
	// Hidden columns are the period that MariaDB adds to a versioned table: in row images, but not in events.
	Hidden     bool `json:"hidden,omitempty"`
	Compressed bool `json:"compressed,omitempty"`
	// RowStart and RowEnd mark the period of a versioned table.
	RowStart bool           `json:"rowStart,omitempty"`
	RowEnd   bool           `json:"rowEnd,omitempty"`
	Comment  string         `json:"comment,omitempty"`
	Debezium DebeziumColumn `json:"debezium"`
}

// A Type is named as in information_schema.COLUMNS.DATA_TYPE.
type Type string

// The column types. BOOL is a TinyInt of Length 1, and MariaDB's JSON is a LongText.
const (
	TinyInt            Type = "tinyint"
	SmallInt           Type = "smallint"
	MediumInt          Type = "mediumint"
	Int                Type = "int"
	BigInt             Type = "bigint"
	Decimal            Type = "decimal"
	Float              Type = "float"
	Double             Type = "double"
	Bit                Type = "bit"
	Date               Type = "date"
	Time               Type = "time"
	DateTime           Type = "datetime"
	Timestamp          Type = "timestamp"
	Year               Type = "year"
	Char               Type = "char"
	VarChar            Type = "varchar"
	TinyText           Type = "tinytext"
	Text               Type = "text"
	MediumText         Type = "mediumtext"
	LongText           Type = "longtext"
	Binary             Type = "binary"
	VarBinary          Type = "varbinary"
	TinyBlob           Type = "tinyblob"
	Blob               Type = "blob"
	MediumBlob         Type = "mediumblob"
	LongBlob           Type = "longblob"
	Enum               Type = "enum"
	Set                Type = "set"
	JSON               Type = "json"
	Vector             Type = "vector"
	UUID               Type = "uuid"
	Inet4              Type = "inet4"
	Inet6              Type = "inet6"
	Geometry           Type = "geometry"
	Point              Type = "point"
	LineString         Type = "linestring"
	Polygon            Type = "polygon"
	MultiPoint         Type = "multipoint"
	MultiLineString    Type = "multilinestring"
	MultiPolygon       Type = "multipolygon"
	GeometryCollection Type = "geometrycollection"
)

// A Default is a column's DEFAULT clause as it was written. The zero value means that there was none.
type Default struct {
	Kind DefaultKind `json:"kind"`
	Text string      `json:"text,omitempty"`
}

// A DefaultKind says how to read a Default's text.
type DefaultKind string

// The kinds of default.
const (
	DefaultNull       DefaultKind = "null"
	DefaultString     DefaultKind = "string"     // unescaped; also DATE '…' and its like
	DefaultNumber     DefaultKind = "number"     // with its sign; TRUE is 1 and FALSE is 0
	DefaultHex        DefaultKind = "hex"        // an even number of hexadecimal digits
	DefaultBits       DefaultKind = "bits"       // binary digits
	DefaultNow        DefaultKind = "now"        // CURRENT_TIMESTAMP or a synonym; no text
	DefaultExpression DefaultKind = "expression" // no text
)

// An Index is any key. Plain ones are kept too, since they decide the name that the server gives the next one.
type Index struct {
	Name    string      `json:"name"` // PRIMARY for the primary key
	Unique  bool        `json:"unique,omitempty"`
	Parts   []IndexPart `json:"parts"`
	Hash    bool        `json:"hash,omitempty"`    // declared USING HASH
	Special bool        `json:"special,omitempty"` // full-text, spatial or vector
	Foreign bool        `json:"foreign,omitempty"` // made by the server for a foreign key
}

// An IndexPart is a column, a prefix of one, or an expression, which has no Column.
type IndexPart struct {
	Column string `json:"column,omitempty"`
	Prefix int    `json:"prefix,omitempty"`
}

// ColumnIndex returns the place in Columns of the named column, in any letter case, or -1.
func (t *Table) ColumnIndex(name string) int {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return i
		}
	}
	return -1
}

// PrimaryKey names the columns of the declared primary key. Events are keyed by Debezium.Key instead.
func (t *Table) PrimaryKey() []string {
	var names []string
	for _, index := range t.Indexes {
		if index.Name == primaryName {
			for _, part := range index.Parts {
				names = append(names, part.Column)
			}
		}
	}
	return names
}
