package ddl

import (
	"slices"
	"strconv"
)

// addHiddenColumns appends the columns that MariaDB adds to row images. It keeps them last through every ALTER.
// MySQL's own hidden columns, those of functional indexes, are not logged.
func (t *Table) addHiddenColumns() {
	if t.Versioned && !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.RowEnd }) {
		t.Columns = append(t.Columns,
			Column{Name: "row_start", Type: Timestamp, Scale: 6, Hidden: true, RowStart: true},
			Column{Name: "row_end", Type: Timestamp, Scale: 6, Hidden: true, RowEnd: true})
	}
	for _, index := range t.Indexes {
		if !t.needsHashColumn(index) {
			continue
		}
		name := ""
		for n := 1; name == "" || t.ColumnIndex(name) >= 0; n++ {
			name = "DB_ROW_HASH_" + strconv.Itoa(n)
		}
		t.Columns = append(t.Columns, Column{Name: name, Type: BigInt, Unsigned: true, Nullable: true, Generated: true, Hidden: true})
	}
}

// needsHashColumn reports whether MariaDB enforces a unique key through a hash, as it does when the engine cannot.
func (t *Table) needsHashColumn(index Index) bool {
	if !index.Unique || index.Name == primaryName || t.Engine == "memory" || t.Engine == "heap" {
		return false
	}
	bytes := 0
	for _, part := range index.Parts {
		at := t.ColumnIndex(part.Column)
		if at < 0 {
			continue
		}
		c := &t.Columns[at]
		switch {
		case part.Prefix > 0:
			bytes += part.Prefix * max(1, maxCharBytes(c.Charset))
		case c.Type.isLarge(), c.Debezium.JDBCType == jdbcOther && c.keyBytes() == 0:
			return true
		default:
			bytes += c.keyBytes()
		}
	}
	longest := 3072
	switch t.Engine {
	case "myisam":
		longest = 1000
	case "aria":
		longest = 2300
	}
	return index.Hash || bytes > longest
}

// keyBytes returns the room that a whole column takes in a key, or 0 if it has no bound.
func (c *Column) keyBytes() int {
	fraction := (c.Scale + 1) / 2
	switch c.Type {
	case Char, VarChar, Binary, VarBinary:
		return c.Length * max(1, maxCharBytes(c.Charset))
	case TinyInt, Year:
		return 1
	case SmallInt:
		return 2
	case MediumInt, Date:
		return 3
	case Int, Float, Inet4:
		return 4
	case BigInt, Double:
		return 8
	case UUID, Inet6:
		return 16
	case Point:
		return 25
	case Time:
		return 3 + fraction
	case Timestamp:
		return 4 + fraction
	case DateTime:
		return 5 + fraction
	case Bit:
		return (c.Length + 7) / 8
	case Decimal:
		whole := c.Length - c.Scale
		return whole/9*4 + (whole%9+1)/2 + c.Scale/9*4 + (c.Scale%9+1)/2
	case Enum:
		return 1 + min(1, len(c.Labels)/256)
	case Set:
		if len(c.Labels) > 32 {
			return 8
		}
		return (len(c.Labels) + 7) / 8
	}
	return 0
}
