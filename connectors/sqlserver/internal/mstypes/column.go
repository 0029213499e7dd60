// Package mstypes maps SQL Server's types to Debezium's schemas, and the driver's
// values to those of events.
package mstypes

import (
	"cmp"
	"math"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// The values of sys.columns.system_type_id.
const (
	typeImage          = 34
	typeText           = 35
	typeGUID           = 36
	typeDate           = 40
	typeTime           = 41
	typeDateTime2      = 42
	typeDateTimeOffset = 43
	typeTinyInt        = 48
	typeSmallInt       = 52
	typeInt            = 56
	typeSmallDateTime  = 58
	typeReal           = 59
	typeMoney          = 60
	typeDateTime       = 61
	typeFloat          = 62
	typeVariant        = 98
	typeNText          = 99
	typeBit            = 104
	typeDecimal        = 106
	typeNumeric        = 108
	typeSmallMoney     = 122
	typeBigInt         = 127
	typeVarBinary      = 165
	typeVarChar        = 167
	typeBinary         = 173
	typeChar           = 175
	typeRowVersion     = 189
	typeNVarChar       = 231
	typeNChar          = 239
	typeCLR            = 240
	typeXML            = 241
	typeJSON           = 244
	// userTypeVector has the system type of varbinary.
	userTypeVector = 255
)

// jdbcTypes are the codes that Microsoft's JDBC driver describes columns with.
var jdbcTypes = map[int]int{
	typeImage: -4, typeText: -1, typeGUID: 1, typeDate: 91, typeTime: 92, typeDateTime2: 93, typeDateTimeOffset: -155,
	typeTinyInt: -6, typeSmallInt: 5, typeInt: 4, typeSmallDateTime: 93, typeReal: 7, typeMoney: 3, typeDateTime: 93, typeFloat: 8,
	typeVariant: -150, typeNText: -16, typeBit: -7, typeDecimal: 3, typeNumeric: 2, typeSmallMoney: 3, typeBigInt: -5,
	typeVarBinary: -3, typeVarChar: 12, typeBinary: -2, typeChar: 1, typeRowVersion: -2, typeNVarChar: -9, typeNChar: -15,
	typeCLR: -3, typeXML: -16, typeJSON: 12,
}

// A Type is a column's, as sys.columns has it.
type Type struct {
	System, User int
	Name         string
	// MaxLength is in bytes, and -1 for max.
	MaxLength, Precision, Scale int
	Collation                   string
}

// A Column is one of a table.
type Column struct {
	Name                         string
	Type                         Type
	Nullable, Identity, Computed bool
	// Default is the text of its constraint, such as ((1)).
	Default *string
}

// Captured returns the type that a change table gives a column of type t. Its own
// counts only where it differs: it has binary(8) for a rowversion, and may lack an alias.
func (t Type) Captured(own Type) Type {
	if t.System == typeRowVersion || t.System == own.System && t.MaxLength == own.MaxLength && t.Precision == own.Precision && t.Scale == own.Scale && t.Collation == own.Collation {
		return t
	}
	return own
}

// IsOldLOB reports whether change tables never have the value before a change.
func (t Type) IsOldLOB() bool {
	return t.System == typeText || t.System == typeNText || t.System == typeImage
}

// IsLOB reports whether they may lack it in an update that leaves it alone.
func (t Type) IsLOB() bool { return t.IsOldLOB() || t.MaxLength < 0 }

// HasCodePage reports whether the type holds text in its collation's encoding.
func (t Type) HasCodePage() bool {
	return t.System == typeChar || t.System == typeVarChar || t.System == typeText
}

// NeedsCast reports whether the driver cannot decode the type as it is.
func (t Type) NeedsCast() bool {
	return t.System == typeJSON || t.User == userTypeVector || t.HasCodePage() && strings.HasSuffix(strings.ToUpper(t.Collation), "_UTF8")
}

// size gives the JDBC driver's length and scale, the latter -1 for none.
func (t Type) size() (length, scale int) {
	if t.MaxLength < 0 {
		return math.MaxInt32, -1
	}
	switch t.System {
	case typeText, typeImage:
		return math.MaxInt32, -1
	case typeNText:
		return math.MaxInt32 / 2, -1
	case typeNChar, typeNVarChar:
		return t.MaxLength / 2, -1
	case typeChar, typeVarChar, typeBinary, typeVarBinary, typeRowVersion, typeCLR, typeVariant:
		return t.MaxLength, -1
	case typeGUID:
		return 36, -1
	case typeBit, typeReal, typeFloat:
		return t.Precision, -1
	}
	return t.Precision, t.Scale
}

func (c Column) typeName() string {
	name := cmp.Or(c.Type.Name, "unknown") // the login may not see an alias
	switch {
	case !c.Identity || c.Type.User != c.Type.System:
		return name
	case c.Type.System == typeDecimal || c.Type.System == typeNumeric:
		return name + "() identity"
	}
	return name + " identity"
}

// Describe tells of a column as Debezium does. Positions count from 1.
func (c Column) Describe(position int) capture.ColumnDescription {
	length, scale := c.Type.size()
	d := capture.ColumnDescription{
		Name: c.Name, JDBCType: jdbcTypes[c.Type.System], TypeName: c.typeName(), TypeExpression: c.typeName(), Length: &length, Position: position,
		Optional: c.Nullable, AutoIncremented: c.Identity, Generated: c.Computed,
		HasDefault: c.Nullable || c.Default != nil, Default: c.Default, EnumValues: []string{},
	}
	if scale >= 0 {
		d.Scale = &scale
	}
	return d
}
