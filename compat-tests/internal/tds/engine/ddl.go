package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

func (s *Session) alterSchema(statement ast.Statement) bool {
	switch n := statement.(type) {
	case *ast.CreateDatabaseStatement:
		s.demandSysadmin()
		lacks(n.Collation != nil, "a database's collation")
		s.engine.createDatabase(n.DatabaseName.Value)
	case *ast.DropDatabaseStatement:
		s.demandSysadmin()
		for _, name := range n.Databases {
			s.engine.databases = slices.DeleteFunc(s.engine.databases, func(db *database) bool { return strings.EqualFold(db.name, name.Value) })
		}
	case *ast.AlterDatabaseSetStatement:
		s.setDatabaseOptions(n)
	case *ast.CreateSchemaStatement:
		s.demandOwner(s.db)
		s.db.schemas[lower(n.Name.Value)] = &schema{s.engine.newID(), n.Name.Value}
	case *ast.CreateTableStatement:
		name := s.objectName(n.SchemaObjectName)
		s.demandOwner(name.db)
		t := s.engine.newTable(name)
		s.define(t, n.Definition)
		name.db.tables[name.key()] = t
	case *ast.DropTableStatement:
		for _, object := range n.Objects {
			if name := s.objectName(object); !n.IsIfExists || name.db.tables[name.key()] != nil {
				name.db.drop(s.toAlter(object))
			}
		}
	case *ast.TruncateTableStatement:
		t := s.toAlter(n.TableName)
		if t.isCaptured() {
			panic(fail(4711, "Cannot truncate table '%s' because it is published for replication or enabled for Change Data Capture.", t.name))
		}
		t.rows = nil
	case *ast.CreateIndexStatement:
		lacks(n.FilterPredicate != nil, "filtered indexes")
		s.toAlter(n.OnName).addIndex(&index{name: n.Name.Value, unique: n.Unique}, n.Columns)
	case *ast.AlterTableAddTableElementStatement:
		t := s.toAlter(n.SchemaObjectName)
		s.define(t, n.Definition)
		s.logDDL(t, statement)
	case *ast.AlterTableDropTableElementStatement:
		t := s.toAlter(n.SchemaObjectName)
		for _, element := range n.AlterTableDropTableElements {
			t.dropElement(element)
		}
		s.logDDL(t, statement)
	case *ast.AlterTableAlterColumnStatement:
		t := s.toAlter(n.SchemaObjectName)
		i, to := t.column(n.ColumnIdentifier.Value), typeOf(n.DataType, 1)
		to.Collation = nameOf(n.Collation)
		t.retype(i, to)
		t.columns[i].nullable = n.AlterTableAlterColumnOption != "NotNull"
		s.logDDL(t, statement)
	default:
		return false
	}
	return true
}

func (s *Session) setDatabaseOptions(n *ast.AlterDatabaseSetStatement) {
	db := s.db
	if !n.UseCurrent {
		db = s.enter(n.DatabaseName.Value)
	}
	s.demandOwner(db)
	for _, option := range n.Options {
		switch o, _ := option.(*ast.OnOffDatabaseOption); {
		case o != nil && o.OptionKind == "AllowSnapshotIsolation":
			db.allowsSnapshot = o.OptionState == "On"
		case o != nil && o.OptionKind == "ReadCommittedSnapshot":
			db.readsCommittedSnapshot = o.OptionState == "On"
		default:
			panic(unknown("this option of a database"))
		}
	}
}

func (s *Session) toAlter(name *ast.SchemaObjectName) *table {
	t := s.objectName(name).table()
	s.demandOwner(t.db)
	t.lockExclusively(s.tx)
	return t
}

func (e *Engine) newTable(name objectName) *table {
	in := name.db.schemas[lower(name.schema)]
	if in == nil {
		panic(fail(2760, `The specified schema name "%s" either does not exist or you do not have permission to use it.`, name.schema))
	}
	if name.db.tables[name.key()] != nil {
		panic(fail(2714, "There is already an object named '%s' in the database.", name.name))
	}
	return &table{db: name.db, id: e.newID(), schema: in, name: name.name, created: e.now()}
}

func (db *database) drop(t *table) {
	delete(db.tables, qualified(t.schema.name, t.name))
	for _, in := range t.instances() {
		db.cdc.remove(in)
	}
}

// define adds columns and keys to a table.
func (s *Session) define(t *table, definition *ast.TableDefinition) {
	lacks(len(definition.Indexes) > 0, "INDEX in a table's definition")
	for _, d := range definition.ColumnDefinitions {
		s.addColumn(t, d)
	}
	for _, constraint := range definition.TableConstraints {
		key, ok := constraint.(*ast.UniqueConstraintDefinition)
		if !ok {
			panic(unknownNode(constraint))
		}
		t.addIndex(keyOf(t, key), key.Columns)
	}
}

func keyOf(t *table, key *ast.UniqueConstraintDefinition) *index {
	name := fmt.Sprintf("UQ__%s__%d", t.name, len(t.indexes))
	if key.IsPrimaryKey {
		name = "PK__" + t.name
	}
	return &index{name: cmp.Or(nameOf(key.ConstraintIdentifier), name), primary: key.IsPrimaryKey, unique: true}
}

func (s *Session) addColumn(t *table, d *ast.ColumnDefinition) {
	c := column{Column: Column{Name: d.ColumnIdentifier.Value}, nullable: d.Nullable == nil || d.Nullable.Nullable, computed: d.ComputedColumnExpression}
	if c.computed != nil {
		c.Type = s.overRow(t, nil).scalar(c.computed).Type
	} else {
		c.Type = typeOf(d.DataType, 1)
		c.Type.Collation = nameOf(d.Collation)
	}
	if c.Type.Kind == sqltype.RowVersion && d.Nullable == nil {
		c.nullable = false
	}
	if id := d.IdentityOptions; id != nil {
		c.increment, c.nullable = 1, false
		if id.IdentitySeed != nil {
			c.increment = s.scope().integer(id.IdentityIncrement)
			t.identity = s.scope().integer(id.IdentitySeed) - c.increment
		}
	}
	if d.DefaultConstraint != nil {
		c.fallback, c.defaultID = d.DefaultConstraint.Expression, s.engine.newID()
		c.defaultText = "(" + s.storedText(c.fallback) + ")"
	}
	var keys []*index
	for _, constraint := range d.Constraints {
		switch n := constraint.(type) {
		case *ast.NullableConstraintDefinition:
			c.nullable = n.Nullable
		case *ast.UniqueConstraintDefinition:
			keys = append(keys, keyOf(t, n))
		default:
			panic(unknownNode(constraint))
		}
	}
	var old any
	if len(t.rows) > 0 && (!c.nullable || d.DefaultConstraint != nil && d.DefaultConstraint.WithValues) {
		old = s.defaultOf(c)
	}
	t.rewrite(func(values []any) []any { return append(values, old) })
	t.columns = append(slices.Clip(t.columns), c)
	for _, key := range keys {
		key.columns = []int{len(t.columns) - 1}
		t.addIndex(key, nil)
	}
}

// storedText returns a default as the catalog shows it, without the outer parentheses.
func (s *Session) storedText(node ast.ScalarExpression) string {
	switch n := node.(type) {
	case *ast.ParenthesisExpression:
		return s.storedText(n.Expression)
	case *ast.UnaryExpression:
		return "(-" + strings.TrimPrefix(s.storedText(n.Expression), "(")
	case *ast.IntegerLiteral:
		return "(" + n.Value + ")"
	case *ast.NumericLiteral:
		if !strings.Contains(n.Value, ".") {
			return "(" + n.Value + ".)"
		}
		return "(" + n.Value + ")"
	case *ast.RealLiteral:
		digits, exponent, _ := strings.Cut(fmt.Sprintf("%.16e", literal(n).value()), "e")
		return fmt.Sprintf("(%se%c%03s)", digits, exponent[0], exponent[1:])
	case *ast.NullLiteral:
		return "NULL"
	case *ast.FunctionCall:
		return lower(s.textOf(n))
	}
	return s.textOf(node)
}

func (t *table) addIndex(x *index, columns []*ast.ColumnWithSortOrder) {
	for _, c := range columns {
		x.columns = append(x.columns, t.column(lastName(c.Column)))
	}
	t.indexes = append(t.indexes, x)
	if x.primary {
		t.order, t.columns = x.columns, slices.Clone(t.columns)
		for _, i := range x.columns {
			t.columns[i].nullable = false
		}
		for _, r := range t.rows {
			if values := r.newest(); values != nil {
				r.key = values
			}
		}
		slices.SortStableFunc(t.rows, func(a, b *row) int { return t.compare(t.order, a.key, b.key) })
	}
}

func (t *table) dropElement(element *ast.AlterTableDropTableElement) {
	lacks(element.TableElementType == "Constraint", "DROP CONSTRAINT")
	i := t.column(element.Name.Value)
	if t.columns[i].fallback != nil || slices.ContainsFunc(t.indexes, func(x *index) bool { return slices.Contains(x.columns, i) }) {
		panic(fail(4922, "ALTER TABLE DROP COLUMN %s failed because one or more objects access this column.", element.Name.Value))
	}
	t.columns = slices.Clone(t.columns)
	t.columns[i] = column{Column: Column{Type: t.columns[i].Type}, nullable: true}
	t.rewrite(func(values []any) []any { values[i] = nil; return values })
}

func (t *table) retype(i int, to sqltype.Type) {
	from := t.columns[i].Type
	for _, r := range t.rows {
		if values := r.newest(); values != nil {
			sqltype.Assign(values[i], from, to) // fails before anything has changed
		}
	}
	t.rewrite(func(values []any) []any { values[i] = sqltype.Convert(values[i], from, to); return values })
	t.columns = slices.Clone(t.columns)
	t.columns[i].Type = to
}
