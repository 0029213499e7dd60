// Package engine is a small SQL Server in memory: it runs T-SQL on the syntax tree
// of an independent parser, and models change data capture, rights and isolation as
// Microsoft documents them. Whatever it lacks is an error and a [Gap], never a guess.
//
// Statements run one at a time. One that meets a lock is undone, and runs again once
// a lock is released. DDL is not undone by a rollback, and an error ends its batch.
package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// Options say what kind of server an engine is.
type Options struct {
	// Password is that of the login sa.
	Password string
	// Azure makes it Azure SQL Database, which has no Agent and no names across databases.
	Azure bool
	// Zone is the server's time zone.
	Zone *time.Location
	// FillerInterval is how long an idle capture job waits before it writes a filler row.
	FillerInterval time.Duration
}

// A Gap is a request that the engine could not parse, or does not model.
type Gap struct{ Database, Text, Reason string }

// An Engine holds the databases and logins of one server.
type Engine struct {
	Options

	mu        sync.Mutex
	released  chan struct{} // closed and replaced when any lock is released
	databases []*database
	logins    map[string]*login
	sessions  map[*Session]bool
	commits   int64 // the time by which versions of rows are told apart
	lastID    int64
	gaps      []Gap

	scripts scriptCache
}

type database struct {
	id         int64
	name       string
	schemas    map[string]*schema
	tables     map[string]*table // by [qualified] name
	principals map[string]*principal
	rowVersion int64

	allowsSnapshot, readsCommittedSnapshot bool

	log
	cdc *capture // nil unless it is enabled
}

type schema struct {
	id   int64
	name string
}

// New returns an engine with the database master and the login sa.
func New(opts Options) *Engine {
	e := &Engine{Options: opts, released: make(chan struct{}), sessions: map[*Session]bool{}, lastID: 1000}
	e.logins = map[string]*login{"sa": {name: "sa", password: opts.Password, sysadmin: true}}
	e.createDatabase("master")
	return e
}

func (e *Engine) newID() int64 {
	e.lastID++
	return e.lastID
}

func (e *Engine) now() time.Time { return time.Now().In(e.Zone) }

func (e *Engine) createDatabase(name string) {
	if e.database(name) != nil {
		panic(fail(1801, "Database '%s' already exists. Choose a different database name.", name))
	}
	e.databases = append(e.databases, &database{
		id: e.newID(), name: name, tables: map[string]*table{}, principals: fixedRoles(), rowVersion: 2000,
		schemas:        map[string]*schema{"dbo": {1, "dbo"}, "sys": {4, "sys"}},
		allowsSnapshot: e.Azure, readsCommittedSnapshot: e.Azure,
		log: log{block: 0x100},
	})
}

func (e *Engine) database(name string) *database {
	return find(e.databases, func(db *database) bool { return strings.EqualFold(db.name, name) })
}

// RunAgent runs the capture jobs until ctx ends. They trail the data by a moment.
func (e *Engine) RunAgent(ctx context.Context) {
	for tick := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-tick {
		e.mu.Lock()
		for _, db := range e.databases {
			if c := db.cdc; c != nil && c.running && (len(db.unread) > 0 || c.dueWhileIdle()) {
				c.scan(e, time.Since(c.lastMapped) >= e.FillerInterval)
			}
		}
		e.mu.Unlock()
	}
}

// Gaps returns what the engine has failed to understand so far.
func (e *Engine) Gaps() []Gap {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.gaps)
}

// Failure returns the error for a panic that a request raised.
func (e *Engine) Failure(raised any, request string) *sqltype.Error {
	return e.failure(raised, "", request)
}

func (e *Engine) failure(raised any, database, text string) *sqltype.Error {
	err := asError(raised)
	if err.Number == sqltype.NotModelled {
		e.mu.Lock()
		defer e.mu.Unlock()
		if gap := (Gap{database, text, err.Message}); !slices.Contains(e.gaps, gap) {
			e.gaps = append(e.gaps, gap)
		}
	}
	return err
}

func asError(raised any) *sqltype.Error {
	if err, ok := raised.(*sqltype.Error); ok {
		return err
	}
	return unknown("%v\n%.2000s", raised, debug.Stack())
}

// try returns the error that f raises, if any.
func try(f func()) (err *sqltype.Error) {
	defer func() {
		if raised := recover(); raised != nil {
			err = asError(raised)
		}
	}()
	f()
	return nil
}

var (
	fail    = sqltype.Errorf
	unknown = sqltype.Unknown
	lower   = strings.ToLower
)

func unknownNode(node any) *sqltype.Error {
	return unknown("%s", strings.TrimPrefix(fmt.Sprintf("%T", node), "*ast."))
}

// lacks refuses a clause that would otherwise be ignored.
func lacks(present bool, what string) {
	if present {
		panic(unknown("%s", what))
	}
}

func find[V any](all []*V, match func(*V) bool) *V {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func each[A, B any](all []A, f func(A) B) []B {
	mapped := make([]B, len(all))
	for i, a := range all {
		mapped[i] = f(a)
	}
	return mapped
}
