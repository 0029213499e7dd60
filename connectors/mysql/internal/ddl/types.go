package ddl

import "strings"

// The constants of java.sql.Types that Debezium reports.
const (
	jdbcBit         = -7
	jdbcTinyInt     = -6
	jdbcBigInt      = -5
	jdbcVarBinary   = -3
	jdbcBinary      = -2
	jdbcNChar       = -15
	jdbcNVarChar    = -9
	jdbcChar        = 1
	jdbcNumeric     = 2
	jdbcDecimal     = 3
	jdbcInteger     = 4
	jdbcSmallInt    = 5
	jdbcFloat       = 6
	jdbcReal        = 7
	jdbcDouble      = 8
	jdbcVarChar     = 12
	jdbcBoolean     = 16
	jdbcDate        = 91
	jdbcTime        = 92
	jdbcTimestamp   = 93
	jdbcOther       = 1111
	jdbcBlob        = 2004
	jdbcTimestampTZ = 2014
)

type typeInfo struct {
	Type
	jdbc int
}

// typeNames holds every spelling of a type. Each prefix of a spelling is a key too.
var typeNames = func() map[string]typeInfo {
	names := map[string]typeInfo{}
	for info, spellings := range map[typeInfo]string{
		{TinyInt, jdbcTinyInt}:          "TINYINT,INT1",
		{TinyInt, jdbcBoolean}:          "BOOL,BOOLEAN",
		{SmallInt, jdbcSmallInt}:        "SMALLINT,INT2",
		{MediumInt, jdbcInteger}:        "MEDIUMINT,MIDDLEINT,INT3",
		{Int, jdbcInteger}:              "INT,INTEGER,INT4",
		{BigInt, jdbcBigInt}:            "BIGINT,INT8,SERIAL",
		{Decimal, jdbcDecimal}:          "DECIMAL,DEC,FIXED",
		{Decimal, jdbcNumeric}:          "NUMERIC",
		{Float, jdbcFloat}:              "FLOAT,FLOAT4",
		{Double, jdbcDouble}:            "DOUBLE,DOUBLE PRECISION,FLOAT8,FLOAT8 PRECISION",
		{Double, jdbcReal}:              "REAL",
		{Bit, jdbcBit}:                  "BIT",
		{Date, jdbcDate}:                "DATE",
		{Time, jdbcTime}:                "TIME",
		{DateTime, jdbcTimestamp}:       "DATETIME",
		{Timestamp, jdbcTimestampTZ}:    "TIMESTAMP",
		{Year, jdbcInteger}:             "YEAR,SQL_TSI_YEAR",
		{Char, jdbcChar}:                "CHAR,CHARACTER",
		{Char, jdbcNChar}:               "NCHAR,NATIONAL,NATIONAL CHAR,NATIONAL CHARACTER",
		{VarChar, jdbcVarChar}:          "VARCHAR,VARCHARACTER,CHAR VARYING,CHARACTER VARYING",
		{VarChar, jdbcNVarChar}:         "NVARCHAR,NCHAR VARCHAR,NCHAR VARCHARACTER,NCHAR VARYING,NATIONAL VARCHAR,NATIONAL VARCHARACTER,NATIONAL CHAR VARYING,NATIONAL CHARACTER VARYING",
		{TinyText, jdbcVarChar}:         "TINYTEXT",
		{Text, jdbcVarChar}:             "TEXT",
		{MediumText, jdbcVarChar}:       "MEDIUMTEXT,LONG,LONG VARCHAR,LONG VARCHARACTER,LONG CHAR,LONG CHARACTER,LONG CHAR VARYING,LONG CHARACTER VARYING",
		{LongText, jdbcVarChar}:         "LONGTEXT",
		{Binary, jdbcBinary}:            "BINARY",
		{VarBinary, jdbcVarBinary}:      "VARBINARY",
		{TinyBlob, jdbcBlob}:            "TINYBLOB",
		{Blob, jdbcBlob}:                "BLOB",
		{MediumBlob, jdbcBlob}:          "MEDIUMBLOB,LONG VARBINARY",
		{LongBlob, jdbcBlob}:            "LONGBLOB",
		{Enum, jdbcChar}:                "ENUM",
		{Set, jdbcChar}:                 "SET",
		{GeometryCollection, jdbcOther}: "GEOMETRYCOLLECTION,GEOMCOLLECTION",
	} {
		for spelling := range strings.SplitSeq(spellings, ",") {
			names[spelling] = info
		}
	}
	for _, t := range []Type{JSON, Vector, UUID, Inet4, Inet6, Geometry, Point, LineString, Polygon, MultiPoint, MultiLineString, MultiPolygon} {
		names[strings.ToUpper(string(t))] = typeInfo{t, jdbcOther}
	}
	return names
}()

// typeName reads the words of a type. The names of MariaDB's Oracle and MaxDB modes become the ordinary ones.
func (p *parser) typeName() string {
	oracle, maxDB := p.server.MariaDB && p.mode&Oracle != 0, p.server.MariaDB && p.mode&MaxDB != 0
	name := strings.ToUpper(p.name())
	if p.accept(".") {
		oracle, maxDB = name == "ORACLE_SCHEMA", name == "MAXDB_SCHEMA"
		name = strings.ToUpper(p.name())
	}
	for p.tok.kind == wordToken && !p.sees("CHARACTER", "SET") && !p.sees("CHAR", "SET") {
		longer := name + " " + strings.ToUpper(p.tok.text)
		if _, ok := typeNames[longer]; !ok {
			break
		}
		name = longer
		p.advance()
	}
	switch {
	case name == "DATE" && oracle, name == "TIMESTAMP" && maxDB:
		return "DATETIME"
	case name == "BLOB" && p.server.MariaDB && p.mode&Oracle != 0 && !p.is("("):
		return "LONGBLOB"
	case name == "NUMBER" && p.is("("):
		return "DECIMAL"
	case name == "NUMBER":
		return "DOUBLE"
	case name == "VARCHAR2":
		return "VARCHAR"
	case name == "RAW":
		return "VARBINARY"
	case name == "CLOB":
		return "LONGTEXT"
	}
	return name
}

func (p *parser) dataType(c *columnDef) {
	name := p.typeName()
	info, ok := typeNames[name]
	if !ok {
		p.fail("column %s has the unknown type %.64s", c.Name, name)
	}
	c.Type, c.Debezium.JDBCType = info.Type, info.jdbc
	if p.accept("(") {
		if c.Type == Enum || c.Type == Set {
			p.labels(c)
		} else {
			c.Debezium.Length = new(p.integer())
			if p.accept(",") {
				c.Debezium.Scale = new(p.integer())
			}
		}
		p.expect(")")
	}
	if c.setSize(p.server); !c.sizeIsPossible() {
		p.fail("column %s has a size that no server allows", c.Name)
	}
	c.Debezium.TypeName = name + p.typeModifiers(c)
	switch {
	case name == "SERIAL":
		c.Unsigned, c.Debezium.TypeName = true, "BIGINT UNSIGNED"
		c.serial()
	case name == "REAL" && p.mode&RealAsFloat != 0:
		c.Type = Float
	case info.jdbc == jdbcNChar, info.jdbc == jdbcNVarChar:
		c.charset = charsetNamed("utf8")
	case c.Type == JSON && p.server.MariaDB:
		c.Type, c.charset = LongText, charset{name: "utf8mb4"}
	}
}

// setSize works out Length and Scale from the numbers after the type, and fills in those that Debezium assumes.
func (c *columnDef) setSize(server Server) {
	d := &c.Debezium
	sized := d.Length != nil
	if sized {
		c.Length = *d.Length
	}
	if d.Scale != nil {
		c.Scale = *d.Scale
	}
	switch c.Type {
	case TinyInt:
		if d.JDBCType == jdbcBoolean {
			c.Length = 1
		}
	case Decimal:
		if c.Length == 0 {
			c.Length = 10
		}
		d.Length, d.Scale = new(c.Length), new(c.Scale)
	case Float:
		if d.Scale == nil {
			if c.Length > 24 {
				c.Type = Double
			}
			c.Length = 0
		}
	case Bit:
		c.Length = max(c.Length, 1)
		d.Length = new(c.Length)
	case Char, Binary:
		if !sized {
			c.Length = 1
		}
		if d.JDBCType == jdbcNChar {
			d.Length = new(c.Length)
		}
	case Time, DateTime, Timestamp:
		c.Length, c.Scale = 0, c.Length
	case Text, Blob:
		c.capacity, c.Length = c.Length, 0
		if sized && !server.MariaDB {
			c.capacity = max(c.capacity, 1)
		}
	case Vector:
		if !sized {
			c.Length = 2048
		}
	case Enum:
		d.Length = new(1)
	case Set:
		d.Length = new(max(0, 2*len(c.Labels)-1))
	}
	// Debezium's parser for MySQL takes CHAR(0) and its like for a mistake.
	if sized && *d.Length == 0 && !server.MariaDB && c.Type != Time && c.Type != DateTime && c.Type != Timestamp {
		d.Length = new(10)
	}
}

// sizeIsPossible guards the sizes by which values are padded and cut. A history topic can have any text.
func (c *columnDef) sizeIsPossible() bool {
	switch c.Type {
	case Decimal:
		return c.Length <= 81 && c.Scale <= c.Length // the digits of the servers' arithmetic; DDL allows 65
	case Bit:
		return c.Length <= 64
	case Char, Binary:
		return c.Length <= 1023 // the most that a table map can say
	case Time, DateTime, Timestamp:
		return c.Scale <= 6
	}
	return true
}

// typeModifiers returns the words that Debezium appends to the type's name.
func (p *parser) typeModifiers(c *columnDef) string {
	var signed, unsigned, binary bool
	for {
		switch {
		case p.accept("SIGNED"):
			signed = true
		case p.accept("UNSIGNED"):
			unsigned = true
		case p.accept("ZEROFILL"):
			c.Zerofill = true
		case p.accept("BINARY"):
			binary = true
		case p.accept("BYTE"):
			c.charset = charsetNamed(binaryCharset)
		case p.accept("ASCII"):
			c.charset = charsetNamed("latin1")
		case p.accept("UNICODE"):
			c.charset = charsetNamed("ucs2")
		case p.acceptCharsetKeyword():
			c.charset = charsetNamed(p.name())
		case p.compression(c):
		default:
			c.Unsigned = (unsigned || c.Zerofill) && c.Type != Year
			c.Zerofill = c.Zerofill && c.Unsigned
			switch {
			case c.Zerofill:
				return " UNSIGNED ZEROFILL"
			case c.Unsigned:
				return " UNSIGNED"
			case signed:
				return " SIGNED"
			case binary:
				return " BINARY"
			}
			return ""
		}
	}
}

func (p *parser) compression(c *columnDef) bool {
	if !p.accept("COMPRESSED") {
		return false
	}
	if p.accept("=") {
		p.advance()
	}
	c.Compressed = true
	return true
}

func (p *parser) labels(c *columnDef) {
	for more := true; more; more = p.accept(",") {
		c.Debezium.EnumValues = append(c.Debezium.EnumValues, strings.Clone(p.debeziumText(p.tok)))
		c.rawLabels = append(c.rawLabels, p.tok.kind != stringToken)
		c.Labels = append(c.Labels, p.bytesLiteral())
	}
}
