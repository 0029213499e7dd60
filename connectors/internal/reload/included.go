package reload

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

// Lists say which tables a source has.
type Lists struct {
	Databases, Schemas, Tables capture.Filter
	// Database is set if the source is one of several that a connector may have.
	Database string
}

// ListsOf returns those that all connectors have.
func ListsOf(r *capture.Rules) (l Lists) {
	l.Schemas, l.Tables = r.Lists()
	return l
}

// newTables starts the id of a request for the tables that were added to the lists.
const newTables = "new-tables-"

// An inclusion is the lists under which all tables have been loaded or queued.
type inclusion struct {
	Databases patternList `json:"databases,omitzero"`
	Schemas   patternList `json:"schemas,omitzero"`
	Tables    patternList `json:"tables,omitzero"`
	// Owed are those that have failed to load. They are asked for again at each start.
	Owed []string `json:"owed,omitempty"`
}

type patternList struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

func listOf(f capture.Filter) (l patternList) {
	for _, p := range f.Include {
		l.Include = append(l.Include, p.String())
	}
	for _, p := range f.Exclude {
		l.Exclude = append(l.Exclude, p.String())
	}
	return l
}

// filter leaves out an expression that does not compile, as after an edit of the offset.
func (l patternList) filter() capture.Filter {
	compile := func(expressions []string) (patterns capture.Patterns) {
		for _, expr := range expressions {
			if p, err := pattern.CompileFold(expr); err == nil {
				patterns = append(patterns, p)
			}
		}
		return patterns
	}
	return capture.Filter{Include: compile(l.Include), Exclude: compile(l.Exclude)}
}

func (l Lists) inclusion() *inclusion {
	return &inclusion{Databases: listOf(l.Databases), Schemas: listOf(l.Schemas), Tables: listOf(l.Tables)}
}

// admit errs towards loading a table.
func (l Lists) admit(id capture.TableID) bool {
	name := id.String()
	if id.Schema != "" {
		name = id.Schema + "." + id.Name
	}
	database, err1 := l.Databases.Admits(id.Database)
	schema, err2 := l.Schemas.Admits(id.Schema)
	table, err3 := l.Tables.Admits(name)
	return database && schema && table && errors.Join(err1, err2, err3) == nil
}

// restoreInclusion needs the mutex.
func (e *Engine) restoreInclusion(hasRun bool) {
	switch {
	case !loadNewTables.Get(e.cfg):
		e.queue.Included = nil
	case e.queue.Included == nil:
		if e.queue.Included = e.lists.inclusion(); hasRun {
			e.log.Warn("From now on, tables that are added to the lists are loaded. For any that were added along with " + loadNewTables.Name() + ", run spoor reload")
		}
	}
}

// checkTables comes once, at the start. Its only errors end the stream.
func (e *Engine) checkTables(ctx context.Context) {
	e.mu.Lock()
	was, now := e.queue.Included, e.lists.inclusion()
	e.mu.Unlock()
	if (was == nil || reflect.DeepEqual(was, now)) && e.signalTable == nil {
		if was != nil {
			e.change(func() { e.mustStore = true })
		}
		return
	}
	_ = e.onStream(ctx, nil, func(ctx context.Context, _ offsets.Commit) error {
		l, err := e.list(ctx)
		if err != nil {
			return err
		}
		if e.checkSignalTable(l.tables); was != nil {
			e.change(func() { e.include(l.tables, was, now) })
		}
		return nil
	})
}

func (e *Engine) checkSignalTable(tables []Table) {
	if e.signalTable == nil {
		return
	}
	switch i := slices.IndexFunc(tables, func(t Table) bool { return e.signalTable(t.ID) }); {
	case i < 0:
		e.log.Warn("The source has no table that signal.data.collection names, so no signal will come by it")
	case tables[i].Unfit != nil:
		e.log.Warn("No signal will come by the table in signal.data.collection", "error", tables[i].Unfit)
	}
}

// include needs the mutex.
func (e *Engine) include(tables []Table, was, now *inclusion) {
	id, before := newTables+uuid.NewString(), Lists{Databases: was.Databases.filter(), Schemas: was.Schemas.filter(), Tables: was.Tables.filter()}
	var entries []*entry
	for _, t := range tables {
		if name := t.ID.String(); e.lists.admit(t.ID) && (!before.admit(t.ID) || slices.Contains(was.Owed, name)) {
			entries = append(entries, &entry{ID: id, Table: name})
		}
	}
	if err := e.enqueue(entries); err != nil {
		e.log.Error("The tables that were added to the lists are not loaded", "error", err)
		return
	}
	e.queue.Included, e.mustStore = now, true
}

// noteEnd takes an entry that has been read to its end, or has failed. in may be nil.
func (in *inclusion) noteEnd(n *entry, failed bool) {
	switch {
	case in == nil:
	case failed && strings.HasPrefix(n.ID, newTables) && !slices.Contains(in.Owed, n.Table):
		in.Owed = append(in.Owed, n.Table)
	case !failed && n.Where+n.Statement == "":
		in.Owed = slices.DeleteFunc(in.Owed, func(name string) bool { return name == n.Table })
	}
}
