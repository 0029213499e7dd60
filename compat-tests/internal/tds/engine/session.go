package engine

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/sqlc-dev/teesql/ast"
	"github.com/sqlc-dev/teesql/parser"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A Login is what a client says when it connects.
type Login struct {
	Name, Password, Database  string
	OnReplica, ReadOnlyIntent bool
}

// An Event is a [*Result], a [Count], a [Used], a [Transition] or a [*sqltype.Error].
type Event any

// A Column is one of a result.
type Column struct {
	Name string
	Type sqltype.Type
}

// A Result is what a query gives.
type Result struct {
	Columns []Column
	Rows    [][]any
}

// A Count says how many rows a statement changed.
type Count int

// Used names the session's new database.
type Used string

// A Transition is the start or the end of a transaction.
type Transition int

// The transitions.
const (
	Began Transition = iota
	Committed
	RolledBack
)

// A Parameter is a variable that comes with a request.
type Parameter struct {
	Name  string
	Type  sqltype.Type
	Value any
}

// A Session is one connection's state. Its methods must not be called at once.
type Session struct {
	engine   *Engine
	login    *login
	home, db *database
	replica  bool
	settings
	tx *transaction // never nil: outside of BEGIN it lasts for one statement
	batch
}

type settings struct {
	isolation      string
	implicit       bool
	lockTimeout    time.Duration // negative for none
	identityInsert *table
}

var defaultSettings = settings{isolation: readCommitted, lockTimeout: -1}

// A batch is the state of the request under way.
type batch struct {
	ctx            context.Context
	text           string
	variables      map[string]*Parameter
	tableVariables map[string]*table
	events         []Event
	rowCount       int64

	// Sources are numbered as they are compiled, which is also how their loops nest.
	sources, latestUsed int
}

// Open logs a client in.
func (e *Engine) Open(l Login) (*Session, *sqltype.Error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &Session{engine: e, login: e.logins[lower(l.Name)], replica: l.OnReplica, settings: defaultSettings, tx: &transaction{}}
	s.home = e.database(cmp.Or(l.Database, "master"))
	switch {
	case s.login == nil || s.login.password != l.Password:
		return nil, fail(18456, "Login failed for user '%s'.", l.Name)
	case s.home == nil || !s.mayEnter(s.home):
		return nil, fail(4060, `Cannot open database "%s" requested by the login. The login failed.`, l.Database)
	case l.OnReplica && !l.ReadOnlyIntent:
		return nil, fail(978, "The target database ('%s') is in an availability group and is currently accessible for connections when the application intent is set to read only.", s.home.name)
	}
	s.db, e.sessions[s] = s.home, true
	return s, nil
}

// Database returns the name of the current database.
func (s *Session) Database() string { return s.db.name }

// Reset does what a pool asks for before it lends the connection again. As on the
// real server, the isolation level survives.
func (s *Session) Reset() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.rollBack()
	isolation := s.isolation
	s.db, s.settings = s.home, defaultSettings
	s.isolation = isolation
}

// Close rolls back what the session has left open.
func (s *Session) Close() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.rollBack()
	delete(s.engine.sessions, s)
}

// Run runs a batch. If ctx ends, it stops waiting for locks.
func (s *Session) Run(ctx context.Context, text string, parameters []Parameter) []Event {
	s.batch = batch{ctx: ctx, text: text, variables: map[string]*Parameter{}, tableVariables: map[string]*table{}}
	for _, p := range parameters {
		s.variables[lower(p.Name)] = &p
	}
	err := try(func() {
		for _, b := range s.engine.scripts.parse(text).Batches {
			s.runAll(b.Statements)
		}
	})
	if err != nil && err != errCancelled {
		s.emit(s.engine.failure(err, s.db.name, text))
	}
	events := s.events
	s.batch = batch{}
	return events
}

func (s *Session) emit(e Event) { s.events = append(s.events, e) }

// A scriptCache spares parsing what a connector asks at every poll.
type scriptCache struct {
	mu      sync.Mutex
	scripts map[string]*ast.Script
	bytes   int
}

func (c *scriptCache) parse(text string) *ast.Script {
	c.mu.Lock()
	defer c.mu.Unlock()
	if script := c.scripts[text]; script != nil {
		return script
	}
	script, err := parser.Parse(context.Background(), strings.NewReader(text))
	if err != nil {
		panic(unknown("syntax: %v", err))
	}
	if c.bytes += len(text); c.scripts == nil || c.bytes > 1<<20 {
		c.scripts, c.bytes = map[string]*ast.Script{}, len(text)
	}
	c.scripts[text] = script
	return script
}

// textOf returns a node as the client wrote it.
func (s *Session) textOf(node any) string {
	f := node.(interface{ Frag() *ast.Fragment }).Frag()
	return sqltype.FromUTF16(sqltype.UTF16(s.text)[2*f.StartOffset : 2*f.EndOffset()])
}

func nameOf(id *ast.Identifier) string {
	if id == nil {
		return ""
	}
	return id.Value
}

// enter returns a database by name, or the current one for no name.
func (s *Session) enter(name string) *database {
	if name == "" || strings.EqualFold(name, s.db.name) {
		return s.db
	}
	db := s.engine.database(name)
	switch {
	case s.engine.Azure:
		panic(fail(40515, "Reference to database and/or server name in '%s' is not supported in this version of SQL Server.", name))
	case db == nil:
		panic(fail(911, "Database '%s' does not exist. Make sure that the name is entered correctly.", name))
	case !s.mayEnter(db):
		panic(fail(916, `The server principal "%s" is not able to access the database "%s" under the current security context.`, s.login.name, name))
	}
	return db
}

// An objectName is the name of a table, a view, a function or a procedure.
type objectName struct {
	db           *database
	schema, name string
	written      string
}

func (s *Session) objectName(n *ast.SchemaObjectName) objectName {
	return s.objectNameOf(each(n.Identifiers, nameOf))
}

func (s *Session) objectNameOf(parts []string) objectName {
	lacks(len(parts) > 3, "linked servers")
	p := append(make([]string, 3-len(parts)), parts...)
	return objectName{s.enter(p[0]), cmp.Or(p[1], "dbo"), p[2], strings.Join(parts, ".")}
}

func qualified(schema, name string) string { return lower(schema + "." + name) }

func (n objectName) key() string { return qualified(n.schema, n.name) }

func (n objectName) table() *table {
	t := n.db.tables[n.key()]
	if t == nil {
		panic(n.invalid())
	}
	return t
}

func (n objectName) invalid() *sqltype.Error {
	if schema := lower(n.schema); schema == "sys" || schema == "information_schema" || lower(n.db.name) == "msdb" {
		return unknown("%s", n.written)
	}
	return fail(208, "Invalid object name '%s'.", n.written)
}
