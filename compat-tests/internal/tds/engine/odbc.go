package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// The catalog procedures behind the JDBC driver's metadata.

func (c invocation) matches(parameter, name string) bool {
	return likeExpression(lower(cmp.Or(c.text(parameter), "%")), "").MatchString(lower(name))
}

func (c invocation) matchingTables() []*table {
	return slices.DeleteFunc(c.visibleTables(c.db), func(t *table) bool {
		return !c.matches("table_owner", t.schema.name) || !c.matches("table_name", t.name)
	})
}

func odbcTables(c invocation) *Result {
	r := newResult("TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, TABLE_TYPE varchar(32), REMARKS varchar(254)")
	for _, t := range c.matchingTables() {
		r.add(c.db.name, t.schema.name, t.name, "TABLE", nil)
	}
	return r
}

func odbcColumns(c invocation) *Result {
	r := newResult(`TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, COLUMN_NAME sysname, DATA_TYPE smallint, TYPE_NAME sysname,
		PRECISION int, LENGTH int, SCALE smallint, RADIX smallint, NULLABLE smallint, REMARKS varchar(254), COLUMN_DEF nvarchar(4000),
		SQL_DATA_TYPE smallint, SQL_DATETIME_SUB smallint, CHAR_OCTET_LENGTH int, ORDINAL_POSITION int, IS_NULLABLE varchar(254),
		SS_IS_SPARSE smallint, SS_IS_COLUMN_SET smallint, SS_IS_COMPUTED smallint, SS_IS_IDENTITY smallint, SS_UDT_CATALOG_NAME sysname,
		SS_UDT_SCHEMA_NAME sysname, SS_UDT_ASSEMBLY_TYPE_NAME sysname, SS_XML_SCHEMACOLLECTION_CATALOG_NAME sysname,
		SS_XML_SCHEMACOLLECTION_SCHEMA_NAME sysname, SS_XML_SCHEMACOLLECTION_NAME sysname, SS_DATA_TYPE tinyint`)
	for _, t := range c.matchingTables() {
		ordinal := 0
		for _, col := range t.columns {
			if col.Name == "" {
				continue
			}
			if ordinal++; !c.matches("column_name", col.Name) {
				continue
			}
			typeName, code := col.Type.Name(), sqltype.Kinds[col.Type.Kind].ODBC
			if col.increment != 0 && col.Type.IsDecimal() {
				typeName += "() identity"
			} else if col.increment != 0 {
				typeName += " identity"
			}
			var scale any
			if col.Type.IsTemporal() || col.Type.IsDecimal() || col.Type.IsInteger() && col.Type.Kind != sqltype.Bit {
				scale = col.Type.Scale
			}
			r.add(c.db.name, t.schema.name, t.name, col.Name, code, typeName,
				odbcPrecision(col.Type), max(0, col.Type.Size()), scale, nil, col.nullable, nil, c.definition(t, col),
				code, nil, nil, ordinal, []string{"NO", "YES"}[flag(col.nullable)],
				0, 0, col.computed != nil, col.increment != 0, nil, nil, nil, nil, nil, nil, 0)
		}
	}
	return r
}

// odbcPrecision is 0 for a type without a limit.
func odbcPrecision(t sqltype.Type) int {
	switch {
	case t.IsSized():
		return max(0, t.Length)
	case t.Kind == sqltype.NText:
		return math.MaxInt32 / 2
	case t.IsOldLOB():
		return math.MaxInt32
	case t.Kind == sqltype.GUID:
		return 36
	case t.Kind == sqltype.Variant:
		return 8000
	}
	return cmp.Or(t.Precision, max(0, t.Size()))
}

func (c invocation) namedTable() *table {
	if t := c.db.tables[qualified(c.text("table_owner"), c.text("table_name"))]; t != nil && c.maySee(t) {
		return t
	}
	return &table{}
}

func odbcPrimaryKey(c invocation) *Result {
	r := newResult("TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, COLUMN_NAME sysname, KEY_SEQ smallint, PK_NAME sysname")
	if t := c.namedTable(); t.primaryKey() != nil {
		for i, at := range t.primaryKey().columns {
			r.add(c.db.name, t.schema.name, t.name, t.columns[at].Name, i+1, t.primaryKey().name)
		}
	}
	return r
}

func odbcIndexes(c invocation) *Result {
	r := newResult(`TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, NON_UNIQUE smallint, INDEX_QUALIFIER sysname, INDEX_NAME sysname,
		TYPE smallint, SEQ_IN_INDEX smallint, COLUMN_NAME sysname, COLLATION char(1), CARDINALITY int, PAGES int, FILTER_CONDITION varchar(128)`)
	t := c.namedTable()
	if t.schema == nil {
		return r
	}
	r.add(c.db.name, t.schema.name, t.name, nil, nil, nil, 0, nil, nil, nil, len(t.rows), 1, nil) // the table's statistics
	kind := func(x *index) int64 { return 3 - 2*flag(x.primary) }
	for _, x := range slices.SortedFunc(slices.Values(t.indexes), func(a, b *index) int {
		return cmp.Or(cmp.Compare(flag(b.unique), flag(a.unique)), cmp.Compare(kind(a), kind(b)), strings.Compare(lower(a.name), lower(b.name)))
	}) {
		for i, at := range x.columns {
			if x.unique || c.text("is_unique") != "Y" {
				r.add(c.db.name, t.schema.name, t.name, !x.unique, t.name, x.name, kind(x), i+1, t.columns[at].Name, "A", nil, nil, nil)
			}
		}
	}
	return r
}
