package binlog

import "fmt"

// A ColumnType is how a column's cells are stored.
type ColumnType uint8

// The types that a table map can have. Every BLOB and TEXT is TypeBlob.
const (
	TypeTiny              ColumnType = 1
	TypeShort             ColumnType = 2
	TypeLong              ColumnType = 3
	TypeFloat             ColumnType = 4
	TypeDouble            ColumnType = 5
	TypeNull              ColumnType = 6
	TypeTimestamp         ColumnType = 7
	TypeLongLong          ColumnType = 8
	TypeInt24             ColumnType = 9
	TypeDate              ColumnType = 10
	TypeTime              ColumnType = 11
	TypeDatetime          ColumnType = 12
	TypeYear              ColumnType = 13
	TypeNewDate           ColumnType = 14
	TypeVarchar           ColumnType = 15
	TypeBit               ColumnType = 16
	TypeTimestamp2        ColumnType = 17
	TypeDatetime2         ColumnType = 18
	TypeTime2             ColumnType = 19
	TypeBlobCompressed    ColumnType = 140 // MariaDB
	TypeVarcharCompressed ColumnType = 141 // MariaDB
	TypeVector            ColumnType = 242
	TypeJSON              ColumnType = 245
	TypeNewDecimal        ColumnType = 246
	TypeEnum              ColumnType = 247
	TypeSet               ColumnType = 248
	TypeBlob              ColumnType = 252
	TypeVarString         ColumnType = 253
	TypeString            ColumnType = 254
	TypeGeometry          ColumnType = 255
)

// A Column is what a table map always says of one.
type Column struct {
	// Type is the real one: the log disguises ENUM and SET as TypeString.
	Type ColumnType
	// Meta is
	//   - for String and the Varchars, the most bytes that a value has;
	//   - for Enum, Set, Float and Double, the bytes of a cell;
	//   - for Bit, the bits;
	//   - for NewDecimal, precision<<8 | scale;
	//   - for the temporal types, the digits of the fraction;
	//   - for the Blobs, JSON, Geometry and Vector, the bytes of the length.
	Meta     uint16
	Nullable bool
}

// A layout gives a cell's size, or if prefix is not 0, that of the length
// before it.
type layout struct{ size, prefix uint8 }

// readMeta takes the column's part of the table map's metadata.
func (col *Column) readMeta(c *cursor) {
	switch col.Type {
	case TypeFloat, TypeDouble, TypeBlob, TypeBlobCompressed, TypeGeometry, TypeJSON, TypeVector, TypeTimestamp2, TypeDatetime2, TypeTime2:
		col.Meta = uint16(c.uint(1))
	case TypeVarchar, TypeVarcharCompressed:
		col.Meta = uint16(c.uint(2))
	case TypeBit:
		col.Meta = uint16(c.uint(1) + 8*c.uint(1))
	case TypeNewDecimal:
		col.Meta = uint16(c.uint(1)<<8 | c.uint(1))
	case TypeString, TypeVarString, TypeEnum, TypeSet:
		// Two bits of the real type, which are always set, lend room to a long CHAR's size.
		typ, size := c.uint(1), c.uint(1)
		col.Type, col.Meta = ColumnType(typ|0x30), uint16((^typ&0x30)<<4|size)
	}
}

var fixedSizes = map[ColumnType]uint8{
	TypeNull: 0, TypeTiny: 1, TypeYear: 1, TypeShort: 2, TypeInt24: 3, TypeDate: 3, TypeNewDate: 3,
	TypeLong: 4, TypeFloat: 4, TypeLongLong: 8, TypeDouble: 8,
}

// temporalSizes go by the digits of the fraction. Only MariaDB has one in the
// older types.
var temporalSizes = map[ColumnType][7]uint8{
	TypeTimestamp2: {4, 5, 5, 6, 6, 7, 7}, TypeDatetime2: {5, 6, 6, 7, 7, 8, 8}, TypeTime2: {3, 4, 4, 5, 5, 6, 6},
	TypeTimestamp: {4, 5, 5, 6, 6, 7, 7}, TypeDatetime: {8, 6, 6, 7, 7, 7, 8}, TypeTime: {3, 4, 4, 5, 5, 5, 6},
}

func (col Column) layout() (layout, error) {
	if size, ok := fixedSizes[col.Type]; ok {
		return layout{size: size}, nil
	}
	if sizes, ok := temporalSizes[col.Type]; ok && int(col.Meta) < len(sizes) {
		return layout{size: sizes[col.Meta]}, nil
	}
	switch meta := col.Meta; col.Type {
	case TypeVarchar, TypeVarcharCompressed, TypeVarString, TypeString:
		if meta > 255 {
			return layout{prefix: 2}, nil
		}
		return layout{prefix: 1}, nil
	case TypeBlob, TypeBlobCompressed, TypeGeometry, TypeJSON, TypeVector:
		if meta >= 1 && meta <= 4 {
			return layout{prefix: uint8(meta)}, nil
		}
	case TypeEnum, TypeSet:
		if meta >= 1 && meta <= 8 {
			return layout{size: uint8(meta)}, nil
		}
	case TypeBit:
		if meta <= 64 {
			return layout{size: uint8(meta+7) / 8}, nil
		}
	case TypeNewDecimal:
		if precision, scale := meta>>8, meta&0xff; scale <= precision {
			return layout{size: decimalSize(precision-scale) + decimalSize(scale)}, nil
		}
	}
	return layout{}, fmt.Errorf("spoor does not know type %d with metadata %d", col.Type, col.Meta)
}

// decimalSize counts 4 bytes for 9 digits, and one for every 2 that are left.
func decimalSize(digits uint16) uint8 { return uint8(digits/9*4 + (digits%9+1)/2) }
