package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

func (s *Session) runAll(statements []ast.Statement) {
	for _, statement := range statements {
		s.run(statement)
	}
}

func (s *Session) run(statement ast.Statement) {
	if s.ctx.Err() != nil {
		panic(errCancelled)
	}
	switch n := statement.(type) {
	case *ast.BeginEndBlockStatement:
		s.runAll(n.StatementList.Statements)
	case *ast.IfStatement:
		if s.holds(n.Predicate) {
			s.run(n.ThenStatement)
		} else if n.ElseStatement != nil {
			s.run(n.ElseStatement)
		}
	case *ast.WhileStatement:
		for s.holds(n.Predicate) {
			s.run(n.Statement)
		}
	default:
		s.atomically(func() { s.execute(statement) })
	}
}

func (s *Session) holds(condition ast.BooleanExpression) (holds bool) {
	s.atomically(func() { holds = s.scope().predicate(condition).test() == yes })
	return holds
}

func (s *Session) execute(statement ast.Statement) {
	switch n := statement.(type) {
	case *ast.SelectStatement:
		lacks(n.Into != nil, "SELECT INTO")
		if q := s.scope().with(n.WithCtesAndXmlNamespaces).query(n.QueryExpression); q.assigns {
			q.run()
		} else {
			result := &Result{q.columns, q.run()}
			s.rowCount = int64(len(result.Rows))
			s.emit(result)
		}
	case *ast.InsertStatement:
		s.changed(s.scope().with(n.WithCtesAndXmlNamespaces).insert(n.InsertSpecification))
	case *ast.UpdateStatement:
		s.changed(s.scope().with(n.WithCtesAndXmlNamespaces).update(n.UpdateSpecification))
	case *ast.DeleteStatement:
		s.changed(s.scope().with(n.WithCtesAndXmlNamespaces).delete(n.DeleteSpecification))
	case *ast.ExecuteStatement:
		if result := s.call(n.ExecuteSpecification); result != nil {
			s.emit(result)
		}
	case *ast.DeclareVariableStatement:
		for _, d := range n.Declarations {
			v := &Parameter{Type: typeOf(d.DataType, 1)}
			if d.Value != nil {
				v.Value = s.scope().scalar(d.Value).as(v.Type).value()
			}
			s.variables[lower(d.VariableName.Value)] = v
		}
	case *ast.DeclareTableVariableStatement:
		t := &table{db: s.db, name: n.Body.VariableName.Value, private: true}
		s.define(t, n.Body.Definition)
		s.tableVariables[lower(t.name)] = t
	case *ast.SetVariableStatement:
		v := s.variable(n.Variable.Name)
		v.Value = s.scope().assignment(n.AssignmentKind, n.Variable, n.Expression).as(v.Type).value()
	case *ast.UseStatement:
		if s.engine.Azure && !strings.EqualFold(n.DatabaseName.Value, s.db.name) {
			panic(fail(40508, "USE statement is not supported to switch between databases. Use a new connection to connect to a different database."))
		}
		s.db = s.enter(n.DatabaseName.Value)
		s.emit(Used(s.db.name))
	default:
		if !s.controlTransaction(statement) && !s.set(statement) && !s.alterSchema(statement) && !s.alterRights(statement) {
			panic(unknownNode(statement))
		}
	}
}

func (s *Session) changed(rows int) {
	s.rowCount = int64(rows)
	s.emit(Count(rows))
}

func (s *Session) variable(name string) *Parameter {
	v := s.variables[lower(name)]
	if v == nil {
		panic(unknown(`Must declare the scalar variable "%s".`, name))
	}
	return v
}

// harmless are the options that change nothing that the engine models.
var harmless = []string{"nocount", "quotedidentifier", "ansinulls", "ansiwarnings", "arithabort", "cursorcloseoncommit", "deadlockpriority"}

func (s *Session) set(statement ast.Statement) bool {
	switch n := statement.(type) {
	case *ast.SetTransactionIsolationLevelStatement:
		s.isolation = n.Level
	case *ast.SetIdentityInsertStatement:
		if s.identityInsert = nil; n.IsOn {
			s.identityInsert = s.objectName(n.Table).table()
		}
	case *ast.PredicateSetStatement:
		for option := range strings.SplitSeq(lower(n.Options), ", ") {
			if option == "implicittransactions" {
				s.implicit = n.IsOn
			} else {
				lacks(!slices.Contains(harmless, option), "SET "+option)
			}
		}
	case *ast.SetCommandStatement:
		for _, command := range n.Commands {
			c, ok := command.(*ast.GeneralSetCommand)
			lacks(!ok, "this SET")
			if c.CommandType == "LockTimeout" {
				s.lockTimeout = time.Duration(s.scope().integer(c.Parameter)) * time.Millisecond
			} else {
				lacks(!slices.Contains(harmless, lower(c.CommandType)), "SET "+c.CommandType)
			}
		}
	default:
		return false
	}
	return true
}

// typeOf returns a declared type. A string without a length has the one given.
func typeOf(reference ast.DataTypeReference, length int) sqltype.Type {
	var name *ast.SchemaObjectName
	var parameters []ast.ScalarExpression
	switch n := reference.(type) {
	case *ast.SqlDataTypeReference:
		name, parameters = n.Name, n.Parameters
	case *ast.UserDataTypeReference:
		name = n.Name
	case *ast.XmlDataTypeReference:
		return sqltype.Of(sqltype.XML)
	default:
		panic(unknownNode(reference))
	}
	args := each(parameters, func(p ast.ScalarExpression) int {
		if _, ok := p.(*ast.MaxLiteral); ok {
			return sqltype.Max
		}
		return int(literal(p).value().(int64))
	})
	t := sqltype.Named(name.BaseIdentifier.Value, args...)
	if t.IsSized() && len(args) == 0 && t.Length == 1 {
		t.Length = length
	}
	return t
}
