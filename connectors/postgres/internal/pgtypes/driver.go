package pgtypes

import (
	"math"
	"strings"
)

// A size is the length and scale that the JDBC driver reports for a column.
// Debezium chooses schemas by them, and propagates them.
type size struct{ length, scale int }

const (
	noLength  = -1
	unbounded = math.MaxInt32
	// The modifiers of numerics and texts count the header of a stored value.
	typmodHeader = 4
)

var fixedSizes = map[string]size{
	"bool": {1, 0}, "char": {1, 0}, "date": {13, 0},
	"int2": {5, 0}, "int4": {10, 0}, "oid": {10, 0}, "int8": {19, 0},
	"float4": {8, 8}, "float8": {17, 17},
}

// The width of each type's text, without a fraction of a second.
var timeWidths = map[string]int{"time": 8, "timetz": 14, "timestamp": 22, "timestamptz": 28}

func driverSize(t *pgType, typmod int32) size {
	key, mod := t.key, int(typmod)
	if t.elem != nil && strings.HasPrefix(key, "_") { // an array of a built-in type
		key = t.elem.key
	}
	if fixed, ok := fixedSizes[key]; ok {
		return fixed
	}
	if width, ok := timeWidths[key]; ok {
		return timeSize(width, mod)
	}
	switch {
	case key == "numeric" && mod < 0:
		return size{131089, 0}
	case key == "numeric":
		// The driver misreads a negative scale as a large one. Values are right
		// at that scale too, so we keep it.
		return size{(mod - typmodHeader) >> 16, (mod - typmodHeader) & 0xffff}
	case key == "interval" && mod < 0:
		return size{49, 6}
	case key == "interval":
		return size{49, mod & 0xffff}
	case (key == "varchar" || key == "bpchar") && mod >= 0:
		return size{mod - typmodHeader, 0}
	case key == "varbit" && mod >= 0, key == "bit", key == "vector", key == "halfvec", key == "sparsevec":
		return size{max(mod, noLength), 0}
	default:
		return size{unbounded, 0}
	}
}

func timeSize(width, precision int) size {
	switch {
	case precision < 0:
		return timeSize(width, 6)
	case precision == 0:
		return size{width, 0}
	default:
		return size{width + 1 + max(precision, 2), precision}
	}
}

var serialNames = map[string]string{"int2": "smallserial", "int4": "serial", "int8": "bigserial"}

func driverTypeName(t *pgType, defaultExpr string) string {
	if serial, ok := serialNames[t.key]; ok && strings.Contains(defaultExpr, "nextval(") {
		return serial
	}
	return t.name
}
