package engine

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"
)

type login struct {
	name, password             string
	sysadmin, viewsServerState bool
}

// A principal is a role, or the user of the login of the same name.
type principal struct {
	name   string
	roles  []*principal
	grants map[grant]bool // false for a DENY
}

// A grant is for an object, or without one for a schema, or without either for the database.
type grant struct{ permission, schema, object string }

func newPrincipal(name string, permissions ...string) *principal {
	p := &principal{name: name, grants: map[grant]bool{}}
	for _, permission := range permissions {
		p.grants[grant{permission: permission}] = true
	}
	return p
}

func fixedRoles() map[string]*principal {
	return map[string]*principal{
		"db_owner":      newPrincipal("db_owner"),
		"db_datareader": newPrincipal("db_datareader", "select"),
		"db_datawriter": newPrincipal("db_datawriter", "insert", "update", "delete"),
	}
}

func (s *Session) user(db *database) *principal { return db.principals[lower(s.login.name)] }

func (s *Session) mayEnter(db *database) bool {
	return s.login.sysadmin || db.name == "master" || s.user(db) != nil
}

func (s *Session) isMember(db *database, role string) bool {
	return s.user(db) != nil && slices.Contains(s.user(db).roles, db.principals[lower(role)])
}

func (s *Session) owns(db *database) bool { return s.login.sysadmin || s.isMember(db, "db_owner") }

func (s *Session) may(db *database, permission, schema, object string) bool {
	granted, user := s.owns(db), s.user(db)
	if user == nil {
		return granted
	}
	for _, p := range append([]*principal{user}, user.roles...) {
		for _, g := range []grant{{permission, "", ""}, {permission, lower(schema), ""}, {permission, lower(schema), lower(object)}} {
			allowed, said := p.grants[g]
			if said && !allowed {
				return false
			}
			granted = granted || allowed
		}
	}
	return granted
}

// maySee reports whether the catalog shows a table.
func (s *Session) maySee(t *table) bool {
	return slices.ContainsFunc([]string{"select", "insert", "update", "delete", "view definition"}, func(permission string) bool {
		return s.may(t.db, permission, t.schema.name, t.name)
	})
}

// mayRead is the rule of the functions and procedures of CDC.
func (s *Session) mayRead(in *instance) bool {
	t := in.source
	return s.owns(t.db) || s.may(t.db, "select", t.schema.name, t.name) && (in.role == "" || s.isMember(t.db, in.role))
}

func (s *Session) demand(db *database, permission, schema, object string) {
	if !s.may(db, permission, schema, object) {
		panic(fail(229, "The %s permission was denied on the object '%s', database '%s', schema '%s'.", strings.ToUpper(permission), object, db.name, schema))
	}
}

func (s *Session) demandOn(t *table, permission string) {
	s.demand(t.db, permission, t.schema.name, t.name)
}

func (s *Session) demandOwner(db *database) {
	if !s.owns(db) {
		panic(fail(22904, "Caller is not authorized to initiate the requested action. DBO privileges are required."))
	}
	s.mustBeWritable(db)
}

func (s *Session) demandSysadmin() {
	if !s.login.sysadmin {
		panic(fail(15247, "User does not have permission to perform this action."))
	}
}

func (s *Session) principal(name *ast.Identifier) *principal {
	s.demandOwner(s.db)
	p := s.db.principals[lower(name.Value)]
	if p == nil {
		panic(fail(15151, "Cannot find the user '%s', because it does not exist or you do not have permission.", name.Value))
	}
	return p
}

func (s *Session) addPrincipal(name string) {
	if s.demandOwner(s.db); s.db.principals[lower(name)] != nil {
		panic(fail(15023, "User, group, or role '%s' already exists in the current database.", name))
	}
	s.db.principals[lower(name)] = newPrincipal(name)
}

func (s *Session) loginNamed(name string) *login {
	s.demandSysadmin()
	l := s.engine.logins[lower(name)]
	if l == nil {
		panic(fail(15007, "'%s' is not a valid login or you do not have permission.", name))
	}
	return l
}

func (s *Session) alterRights(statement ast.Statement) bool {
	switch n := statement.(type) {
	case *ast.CreateLoginStatement:
		if s.demandSysadmin(); s.engine.logins[lower(n.Name.Value)] != nil {
			panic(fail(15025, "The server principal '%s' already exists.", n.Name.Value))
		}
		password := literal(n.Source.(*ast.PasswordCreateLoginSource).Password).value().(string)
		s.engine.logins[lower(n.Name.Value)] = &login{name: n.Name.Value, password: password}
	case *ast.AlterLoginOptionsStatement:
		s.loginNamed(n.Name.Value).password = literal(n.Options[0].(*ast.PasswordAlterPrincipalOption).Password).value().(string)
	case *ast.CreateUserStatement:
		lacks(n.UserLoginOption != nil && !strings.EqualFold(nameOf(n.UserLoginOption.Identifier), n.Name.Value), "a user whose name is not its login's")
		s.addPrincipal(s.loginNamed(n.Name.Value).name)
	case *ast.DropUserStatement:
		delete(s.db.principals, lower(s.principal(n.Name).name))
	case *ast.CreateRoleStatement:
		s.addPrincipal(n.Name.Value)
	case *ast.AlterRoleStatement:
		role := s.principal(n.Name)
		if add, ok := n.Action.(*ast.AddMemberAlterRoleAction); ok {
			s.principal(add.Member).roles = append(s.principal(add.Member).roles, role)
		} else {
			member := s.principal(n.Action.(*ast.DropMemberAlterRoleAction).Member)
			member.roles = slices.DeleteFunc(member.roles, func(p *principal) bool { return p == role })
		}
	case *ast.GrantStatement:
		s.permit(yes, n.Permissions, n.SecurityTargetObject, n.Principals)
	case *ast.RevokeStatement:
		s.permit(maybe, n.Permissions, n.SecurityTargetObject, n.Principals)
	case *ast.DenyStatement:
		s.permit(no, n.Permissions, n.SecurityTargetObject, n.Principals)
	default:
		return false
	}
	return true
}

func (s *Session) permit(verdict truth, permissions []*ast.Permission, target *ast.SecurityTargetObject, to []*ast.SecurityPrincipal) {
	var g grant
	if target != nil {
		lacks(len(target.Columns) > 0, "rights on columns")
		name := s.objectNameOf(each(target.ObjectName.MultiPartIdentifier.Identifiers, nameOf))
		if g.schema, g.object = lower(name.schema), lower(name.name); target.ObjectKind == "Schema" {
			g.schema, g.object = g.object, ""
		}
	}
	for _, who := range to {
		for _, permission := range permissions {
			lacks(len(permission.Columns) > 0, "rights on columns")
			switch g.permission = lower(strings.Join(each(permission.Identifiers, nameOf), " ")); {
			case g.permission == "view server state" && s.db.name != "master":
				panic(fail(4621, "Permissions at the server scope can only be granted when the current database is master"))
			case g.permission == "view server state":
				s.loginNamed(who.Identifier.Value).viewsServerState = verdict == yes
			case verdict == maybe:
				delete(s.principal(who.Identifier).grants, g)
			default:
				s.principal(who.Identifier).grants[g] = verdict == yes
			}
		}
	}
}
