package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

func (sc *scope) function(n *ast.FunctionCall) expr {
	name := lower(n.FunctionName.Value)
	switch {
	case n.OverClause != nil:
		return sc.window(name, n.OverClause)
	case slices.Contains(aggregateNames, name):
		return sc.aggregate(name, n)
	case name == "datepart":
		lacks(lower(lastName(n.Parameters[0].(*ast.ColumnReferenceExpression))) != "tzoffset", "this part of a date")
		return sc.builtin("tzoffset", sc.db, each(n.Parameters[1:], sc.scalar))
	case n.CallTarget != nil:
		target := n.CallTarget.(*ast.MultiPartIdentifierCallTarget).MultiPartIdentifier
		full := sc.objectNameOf(append(each(target.Identifiers, nameOf), name))
		return sc.cdcFunction(full, each(n.Parameters, sc.scalar))
	}
	return sc.builtin(name, sc.db, each(n.Parameters, sc.scalar))
}

// A call builds a function's expression from its arguments.
type call []expr

// of gives NULL if an argument is, and otherwise what f makes of the arguments in the types given.
func (args call) of(result sqltype.Type, f func(v []any) any, types ...sqltype.Type) expr {
	lacks(len(args) != len(types), "a function with that many arguments")
	for i, t := range types {
		args[i] = args[i].as(t)
	}
	return expr{Type: result, value: func() any {
		if v := values(args); !slices.ContainsFunc(v, func(one any) bool { return one == nil }) {
			return f(v)
		}
		return nil
	}}
}

func (s *Session) builtin(name string, db *database, args call) expr {
	switch name {
	case "isnull":
		return coalesce(args).as(args[0].Type)
	case "concat":
		list := each(args, func(e expr) expr { return coalesce([]expr{e.as(textType), constant(textType, "")}) })
		return expr{Type: textType, value: func() any { return strings.Join(each(values(list), func(v any) string { return v.(string) }), "") }}
	case "len":
		return args.of(intType, func(v []any) any { return int64(len(sqltype.UTF16(strings.TrimRight(v[0].(string), " "))) / 2) }, textType)
	case "datalength":
		t := args[0].Type
		return args.of(bigintType, func(v []any) any { return int64(len(sqltype.Bytes(t, v[0]))) }, t)
	case "left":
		return args.of(textType, func(v []any) any { r := []rune(v[0].(string)); return string(r[:min(len(r), int(v[1].(int64)))]) }, textType, intType)
	case "replicate":
		// Without (max), the result is cut at 8,000 bytes.
		t := sqltype.Common(args[0].Type, sqltype.Of(sqltype.VarChar, 8000))
		if t.IsUnicode() {
			t.Length = min(t.Length, 4000)
		}
		return args.of(textType, func(v []any) any { return strings.Repeat(v[0].(string), int(v[1].(int64))) }, textType, intType).as(t)
	case "newid":
		return args.of(sqltype.Of(sqltype.GUID), func([]any) any { id := uuid.New(); return id[:] })
	case "sysdatetimeoffset":
		return constant(zonedType, s.engine.now().Truncate(100*time.Nanosecond))
	case "sysdatetime":
		return constant(zonedType, s.engine.now()).as(sqltype.Of(sqltype.DateTime2))
	case "sysutcdatetime":
		return constant(zonedType, time.Now().UTC()).as(sqltype.Of(sqltype.DateTime2))
	case "getdate", "currenttimestamp":
		return constant(dateTimeType, wall(s.engine.now()))
	case "tzoffset":
		return args.of(intType, func(v []any) any { _, offset := v[0].(time.Time).Zone(); return int64(offset / 60) }, zonedType)
	case "todatetimeoffset":
		return args.of(zonedType, func(v []any) any { return sqltype.Relabel(v[0].(time.Time), time.FixedZone("", 60*int(v[1].(int64)))) }, zonedType, intType)
	case "@@version":
		return constant(nameType, "Microsoft SQL Server 2022 (a stand-in)")
	case "@@trancount":
		return constant(intType, int64(s.tx.depth))
	case "@@rowcount":
		return constant(intType, s.rowCount)
	}
	return s.metadataFunction(name, db, args)
}

func (s *Session) metadataFunction(name string, db *database, args call) expr {
	switch name {
	case "db_name":
		return args.of(nameType, func([]any) any { return db.name })
	case "db_id":
		return args.of(intType, func(v []any) any {
			if db := s.engine.database(v[0].(string)); db != nil {
				return db.id
			}
			return nil
		}, textType)
	case "systemuser", "suser_sname":
		return constant(nameType, s.login.name)
	case "user_name", "currentuser":
		if s.login.sysadmin {
			return constant(nameType, "dbo")
		}
		return constant(nameType, s.login.name)
	case "type_name":
		return args.of(nameType, func(v []any) any {
			return sqltype.Kinds[slices.IndexFunc(sqltype.Kinds[:], func(k sqltype.Facts) bool { return int64(k.UserID) == v[0] })].Name
		}, intType)
	case "object_id":
		return args.of(intType, func(v []any) any {
			name := s.objectNameOf(strings.Split(strings.NewReplacer("[", "", "]", "").Replace(v[0].(string)), "."))
			if t := name.db.tables[name.key()]; t != nil && s.maySee(t) {
				return t.id
			}
			return nil
		}, textType)
	case "object_name", "object_schema_name":
		return append(args, constant(intType, db.id))[:2].of(nameType, func(v []any) any {
			for _, t := range find(s.engine.databases, func(db *database) bool { return db.id == v[1] }).tables {
				if t.id == v[0] && s.maySee(t) {
					return map[string]string{"object_name": t.name, "object_schema_name": t.schema.name}[name]
				}
			}
			return nil
		}, intType, intType)
	case "serverproperty", "databasepropertyex":
		const enterprise, azure = 3, 5
		properties := map[string]sqltype.Boxed{
			"engineedition": {Type: intType, Value: []int64{enterprise, azure}[flag(s.engine.Azure)]},
			"updateability": {Type: nameType, Value: []string{"READ_WRITE", "READ_ONLY"}[flag(s.replica)]},
			"collation":     {Type: nameType, Value: sqltype.DefaultCollation},
		}
		property, ok := properties[lower(args[len(args)-1].value().(string))]
		lacks(!ok, "this property")
		return constant(sqltype.Of(sqltype.Variant), property)
	}
	panic(unknown("the function %s", name))
}
