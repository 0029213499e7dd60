package engine

import (
	"encoding/binary"
	"slices"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

func (s *Session) target(reference ast.TableReference, permission string) *table {
	switch n := reference.(type) {
	case *ast.VariableTableReference:
		return s.tableVariable(n)
	case *ast.NamedTableReference:
		t := s.objectName(n.SchemaObject).table()
		s.mustBeWritable(t.db)
		s.demandOn(t, permission)
		s.access(t.db)
		return t
	}
	panic(unknownNode(reference))
}

func (s *Session) mustBeWritable(db *database) {
	if s.replica {
		panic(fail(3906, `Failed to update database "%s" because the database is read-only.`, db.name))
	}
}

func (sc *scope) insert(n *ast.InsertSpecification) int {
	lacks(n.OutputClause != nil || n.OutputIntoClause != nil || n.TopRowFilter != nil, "OUTPUT or TOP in INSERT")
	t := sc.target(n.Target, "insert")
	places := each(n.Columns, func(c *ast.ColumnReferenceExpression) int { return t.column(lastName(c)) })
	for i, c := range t.columns {
		if len(n.Columns) == 0 && c.Name != "" && c.increment == 0 && c.computed == nil {
			places = append(places, i)
		}
	}
	rows := sc.rowsToInsert(n.InsertSource)
	for _, given := range rows {
		if given != nil && len(given) != len(places) {
			panic(fail(213, "Column name or number of supplied values does not match table definition."))
		}
		values := make([]any, len(t.columns))
		for i, c := range t.columns {
			at := slices.Index(places, i)
			switch {
			case at >= 0 && given != nil && given[at].value != nil:
				if c.increment != 0 && sc.identityInsert != t {
					panic(fail(544, "Cannot insert explicit value for identity column in table '%s' when IDENTITY_INSERT is set to OFF.", t.name))
				}
				values[i] = sqltype.Assign(given[at].value(), given[at].Type, c.Type)
			case c.increment != 0:
				t.identity += c.increment
				values[i] = sqltype.Convert(t.identity, bigintType, c.Type)
			default:
				values[i] = sc.defaultOf(c)
			}
		}
		sc.complete(t, values)
		sc.insertRow(t, values)
		sc.logChange(t, nil, values, nil)
	}
	return len(rows)
}

// rowsToInsert gives a nil row, or an expression without a value, for defaults.
func (sc *scope) rowsToInsert(source ast.InsertSource) [][]expr {
	var result *Result
	switch n := source.(type) {
	case *ast.ValuesInsertSource:
		if n.IsDefaultValues {
			return [][]expr{nil}
		}
		if len(n.RowValues) > 1000 {
			panic(fail(10738, "The number of row value expressions in the INSERT statement exceeds the maximum allowed number of 1000 row values."))
		}
		return each(n.RowValues, func(r *ast.RowValue) []expr { return each(r.ColumnValues, sc.scalarOrDefault) })
	case *ast.SelectInsertSource:
		q := sc.query(n.Select)
		result = &Result{q.columns, q.run()}
	case *ast.ExecuteInsertSource:
		result = sc.call(n.Execute)
	default:
		panic(unknownNode(source))
	}
	return each(result.Rows, func(row []any) (given []expr) {
		for i, v := range row {
			given = append(given, constant(result.Columns[i].Type, v))
		}
		return given
	})
}

func (sc *scope) scalarOrDefault(n ast.ScalarExpression) expr {
	if _, ok := n.(*ast.DefaultLiteral); ok {
		return expr{}
	}
	return sc.scalar(n)
}

func (s *Session) defaultOf(c column) any {
	if c.fallback == nil {
		return nil
	}
	e := s.scope().scalar(c.fallback)
	return sqltype.Assign(e.value(), e.Type, c.Type)
}

// complete fills in what the server generates, and checks for NULL.
func (s *Session) complete(t *table, values []any) {
	for i, c := range t.columns {
		if c.computed != nil {
			values[i] = s.overRow(t, values).scalar(c.computed).value()
		}
		if c.Type.Kind == sqltype.RowVersion {
			t.db.rowVersion++
			values[i] = binary.BigEndian.AppendUint64(nil, uint64(t.db.rowVersion))
		}
		if values[i] == nil && !c.nullable && c.Name != "" {
			panic(fail(515, "Cannot insert the value NULL into column '%s', table '%s'; column does not allow nulls.", c.Name, t.name))
		}
	}
}

func (s *Session) overRow(t *table, values []any) *scope {
	sc := s.scope()
	sc.add(t.name, t.resultColumns()).row = values
	return sc
}

// matches calls found for each row that an UPDATE or a DELETE is to change.
func (sc *scope) matches(from *source, where *ast.WhereClause, top *ast.TopRowFilter, found func()) {
	left := sc.limit(top)()
	sc.filtered(from.scan, where)(func() bool {
		if left == 0 {
			return false
		}
		found()
		left--
		return true
	})
}

// updateLock stands for an isolation level at which a reader waits for writers and sees the latest.
const updateLock = "UpdateLock"

func (sc *scope) update(n *ast.UpdateSpecification) int {
	lacks(n.FromClause != nil || n.OutputClause != nil || n.OutputIntoClause != nil, "FROM or OUTPUT in UPDATE")
	t := sc.target(n.Target, "update")
	from := sc.addTable(t, t.name, updateLock)
	assignments := map[int]expr{}
	for _, clause := range n.SetClauses {
		set, ok := clause.(*ast.AssignmentSetClause)
		lacks(!ok || set.Column == nil, "this SET clause")
		assignments[t.column(lastName(set.Column))] = sc.assignment(set.AssignmentKind, set.Column, set.NewValue)
	}
	var rows []*row
	var before, after [][]any
	deferred := false
	sc.matches(from, n.WhereClause, n.TopRowFilter, func() {
		values := slices.Clone(from.row)
		for i, e := range assignments {
			values[i] = sqltype.Assign(e.value(), e.Type, t.columns[i].Type)
		}
		sc.complete(t, values)
		deferred = deferred || slices.ContainsFunc(t.indexes, func(x *index) bool { return x.unique && t.compare(x.columns, from.row, values) != 0 })
		rows, before, after = append(rows, from.stored), append(before, from.row), append(after, values)
	})
	if !deferred {
		for i, r := range rows {
			sc.write(t, r, after[i])
			sc.logChange(t, before[i], after[i], nil)
		}
		return len(rows)
	}
	// A change of a unique key is logged as all the deletes and then all the inserts,
	// and the two halves of each row share a sequence value.
	seqvals := make([][]byte, len(rows))
	for i, r := range rows {
		sc.write(t, r, nil)
		seqvals[i] = sc.logChange(t, before[i], nil, nil)
	}
	for i := range rows {
		sc.insertRow(t, after[i])
		sc.logChange(t, nil, after[i], seqvals[i])
	}
	return len(rows)
}

func (sc *scope) delete(n *ast.DeleteSpecification) int {
	lacks(n.FromClause != nil || n.OutputClause != nil || n.OutputIntoClause != nil, "FROM or OUTPUT in DELETE")
	t := sc.target(n.Target, "delete")
	from := sc.addTable(t, t.name, updateLock)
	var rows []*row
	sc.matches(from, n.WhereClause, n.TopRowFilter, func() { rows = append(rows, from.stored) })
	for _, r := range rows {
		before := r.newest()
		sc.write(t, r, nil)
		sc.logChange(t, before, nil, nil)
	}
	return len(rows)
}

// logChange notes the write just made for the log, and returns its sequence value.
func (s *Session) logChange(t *table, before, after []any, seqval []byte) []byte {
	if t.private || !t.isCaptured() {
		return nil
	}
	if seqval == nil {
		seqval = t.db.nextLSN()
	}
	s.tx.commands++
	s.tx.steps[len(s.tx.steps)-1].change = &change{t, t.columns, before, after, seqval, s.tx.commands}
	return seqval
}

func lastName(c *ast.ColumnReferenceExpression) string {
	ids := c.MultiPartIdentifier.Identifiers
	return ids[len(ids)-1].Value
}
