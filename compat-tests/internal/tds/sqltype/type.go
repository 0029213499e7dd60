// Package sqltype models SQL Server's types: their values, conversions, order and
// form on the wire.
//
// A value is nil, an int64 (also for bit), a float64, a [decimal.Decimal], a string,
// a []byte (also for a uniqueidentifier, in wire order), a [time.Time] or a [Boxed].
// Like a statement on the server, a function here fails by raising an [*Error] as a
// panic, which the engine turns into the statement's reply.
package sqltype

import (
	"fmt"
	"strings"
)

// An Error is what the server tells a client whose statement fails.
type Error struct {
	Number  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("error %d: %s", e.Number, e.Message) }

// NotModelled is the number of the error for anything that the model lacks.
const NotModelled = 59999

// Errorf returns an error to raise.
func Errorf(number int, format string, args ...any) *Error {
	return &Error{number, fmt.Sprintf(format, args...)}
}

// Unknown returns the error for something that the model lacks.
func Unknown(format string, args ...any) *Error {
	return Errorf(NotModelled, "not modelled: "+format, args...)
}

// A Kind is a type without its length, precision and scale.
type Kind int

// The kinds, by rising precedence: of two operands, the lower is converted.
const (
	Null Kind = iota // of the literal
	Binary
	VarBinary
	Char
	VarChar
	NChar
	NVarChar
	GUID
	RowVersion
	Image
	Text
	NText
	Bit
	TinyInt
	SmallInt
	Int
	BigInt
	SmallMoney
	Money
	Decimal
	Numeric
	Real
	Float
	Time
	Date
	SmallDateTime
	DateTime
	DateTime2
	DateTimeOffset
	XML
	Variant
	HierarchyID
	Geometry
	Geography
)

// Facts are what the catalog says of a kind.
type Facts struct {
	Name string
	// SystemID and UserID are the kind's ids in sys.types.
	SystemID, UserID int
	// Size is max_length in sys.types.
	Size, Precision, Scale int
	// ODBC is DATA_TYPE in the result of sp_columns_100.
	ODBC int
}

// Kinds has the facts of each kind.
var Kinds = [...]Facts{
	Null:           {"int", 56, 56, 4, 10, 0, 4},
	Binary:         {"binary", 173, 173, 8000, 0, 0, -2},
	VarBinary:      {"varbinary", 165, 165, 8000, 0, 0, -3},
	Char:           {"char", 175, 175, 8000, 0, 0, 1},
	VarChar:        {"varchar", 167, 167, 8000, 0, 0, 12},
	NChar:          {"nchar", 239, 239, 8000, 0, 0, -8},
	NVarChar:       {"nvarchar", 231, 231, 8000, 0, 0, -9},
	GUID:           {"uniqueidentifier", 36, 36, 16, 0, 0, -11},
	RowVersion:     {"timestamp", 189, 189, 8, 0, 0, -2},
	Image:          {"image", 34, 34, 16, 0, 0, -4},
	Text:           {"text", 35, 35, 16, 0, 0, -1},
	NText:          {"ntext", 99, 99, 16, 0, 0, -10},
	Bit:            {"bit", 104, 104, 1, 1, 0, -7},
	TinyInt:        {"tinyint", 48, 48, 1, 3, 0, -6},
	SmallInt:       {"smallint", 52, 52, 2, 5, 0, 5},
	Int:            {"int", 56, 56, 4, 10, 0, 4},
	BigInt:         {"bigint", 127, 127, 8, 19, 0, -5},
	SmallMoney:     {"smallmoney", 122, 122, 4, 10, 4, 3},
	Money:          {"money", 60, 60, 8, 19, 4, 3},
	Decimal:        {"decimal", 106, 106, 17, 38, 38, 3},
	Numeric:        {"numeric", 108, 108, 17, 38, 38, 2},
	Real:           {"real", 59, 59, 4, 24, 0, 7},
	Float:          {"float", 62, 62, 8, 53, 0, 6},
	Time:           {"time", 41, 41, 5, 16, 7, -154},
	Date:           {"date", 40, 40, 3, 10, 0, 91},
	SmallDateTime:  {"smalldatetime", 58, 58, 4, 16, 0, 93},
	DateTime:       {"datetime", 61, 61, 8, 23, 3, 93},
	DateTime2:      {"datetime2", 42, 42, 8, 27, 7, 93},
	DateTimeOffset: {"datetimeoffset", 43, 43, 10, 34, 7, -155},
	XML:            {"xml", 241, 241, Max, 0, 0, -152},
	Variant:        {"sql_variant", 98, 98, 8016, 0, 0, -150},
	HierarchyID:    {"hierarchyid", 240, 128, 892, 0, 0, -151},
	Geometry:       {"geometry", 240, 129, Max, 0, 0, -151},
	Geography:      {"geography", 240, 130, Max, 0, 0, -151},
}

// Max is the length of the (max) types.
const Max = -1

// DefaultCollation is that of the server and of every database.
const DefaultCollation = "SQL_Latin1_General_CP1_CI_AS"

// A Type is the type of a column or an expression.
type Type struct {
	Kind Kind
	// Length counts characters or bytes, for the kinds up to [NVarChar].
	Length           int
	Precision, Scale int
	// Collation is empty for the default.
	Collation string
}

// A Boxed value is that of a sql_variant.
type Boxed struct {
	Type  Type
	Value any
}

// Of returns a kind's type, with the arguments that T-SQL puts in parentheses.
func Of(kind Kind, args ...int) Type {
	t := Type{Kind: kind, Precision: Kinds[kind].Precision, Scale: Kinds[kind].Scale}
	switch {
	case t.IsSized():
		t.Length = append(args, 1)[0]
	case kind == Decimal || kind == Numeric:
		t.Precision, t.Scale = append(args, 18)[0], append(args, 0, 0)[1]
	case kind == Float && len(args) > 0 && args[0] <= 24:
		return Of(Real)
	case t.hasFraction() && len(args) > 0:
		t.Precision, t.Scale = t.Precision-7+args[0], args[0]
		if t.Scale == 0 {
			t.Precision-- // no decimal point
		}
	}
	return t
}

// Named is [Of] for a kind's name.
func Named(name string, args ...int) Type {
	switch name = strings.ToLower(name); name {
	case "sysname":
		return Of(NVarChar, 128)
	case "rowversion":
		return Of(RowVersion)
	}
	for kind := Binary; int(kind) < len(Kinds); kind++ {
		if Kinds[kind].Name == name {
			return Of(kind, args...)
		}
	}
	panic(Unknown("the type %s", name))
}

// Name returns the name of the type's kind.
func (t Type) Name() string { return Kinds[t.Kind].Name }

func (t Type) between(first, last Kind) bool { return t.Kind >= first && t.Kind <= last }

// IsSized reports whether the type has a length.
func (t Type) IsSized() bool { return t.between(Binary, NVarChar) }

// IsInteger reports whether values are int64.
func (t Type) IsInteger() bool { return t.between(Bit, BigInt) }

// IsDecimal reports whether values are decimals.
func (t Type) IsDecimal() bool { return t.between(SmallMoney, Numeric) }

// IsFloat reports whether values are float64.
func (t Type) IsFloat() bool { return t.between(Real, Float) }

// IsTemporal reports whether values are times.
func (t Type) IsTemporal() bool { return t.between(Time, DateTimeOffset) }

// IsString reports whether values are strings with a collation.
func (t Type) IsString() bool { return t.between(Char, NVarChar) || t.between(Text, NText) }

// IsOldLOB reports whether the type is text, ntext or image.
func (t Type) IsOldLOB() bool { return t.between(Image, NText) }

// IsUnicode reports whether values are stored as UTF-16.
func (t Type) IsUnicode() bool {
	return t.between(NChar, NVarChar) || t.Kind == NText || t.Kind == XML
}

func (t Type) hasFraction() bool { return t.Kind == Time || t.between(DateTime2, DateTimeOffset) }

func (t Type) isUTF8() bool { return strings.HasSuffix(strings.ToUpper(t.Collation), "_UTF8") }

// Size returns max_length as sys.columns has it.
func (t Type) Size() int {
	switch {
	case t.IsSized() && t.IsUnicode() && t.Length != Max:
		return 2 * t.Length
	case t.IsSized():
		return t.Length
	case t.between(Decimal, Numeric):
		return [...]int{5, 9, 13, 17}[min(t.Precision/10, 2)+t.Precision/29]
	case t.hasFraction():
		return Kinds[t.Kind].Size - 5 + clockSize(t.Scale)
	}
	return Kinds[t.Kind].Size
}

func clockSize(scale int) int { return [...]int{3, 3, 3, 4, 4, 5, 5, 5}[scale] }

// Common returns the type to which two operands are converted.
func Common(a, b Type) Type {
	if a.Kind < b.Kind {
		a, b = b, a
	}
	switch {
	case b.Kind == Null:
	case a.IsSized():
		if a.Length != b.Length && a.Kind%2 == Binary%2 {
			a.Kind++ // the varying twin, so that neither side is padded
		}
		if a.Length != Max && (b.Length == Max || b.Length > a.Length) {
			a.Length = b.Length
		}
		if a.Collation == "" {
			a.Collation = b.Collation
		}
	case a.between(Decimal, Numeric) && b.Kind >= Bit:
		scale := max(a.Scale, b.Scale)
		return Of(a.Kind, min(38, max(a.Precision-a.Scale, b.Precision-b.Scale)+scale), scale)
	case a.hasFraction() && b.Scale > a.Scale:
		return Of(a.Kind, b.Scale)
	}
	return a
}
