package engine

import (
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

type table struct {
	db      *database
	id      int64
	schema  *schema
	name    string
	created time.Time
	private bool // a table variable
	system  bool // written by the capture job, without locks

	// columns is replaced and never changed, since the log refers to it. A column's
	// place is its id less one, so a dropped one stays, without a name.
	columns  []column
	indexes  []*index
	identity int64

	order   []int // the columns by which rows are sorted
	rows    []*row
	lastRow int64
	dead    int

	owner *transaction // holds an exclusive lock on the whole
	// readers hold shared locks on the rows up to an id.
	readers map[*transaction]int64
}

type column struct {
	Column
	nullable    bool
	increment   int64 // of an identity
	computed    ast.ScalarExpression
	fallback    ast.ScalarExpression
	defaultID   int64
	defaultText string
}

type index struct {
	name            string
	columns         []int
	primary, unique bool
}

type row struct {
	id       int64
	key      []any     // any of its versions: an update that changes the key makes a new row
	versions []version // oldest first
	writer   *transaction
	pending  []any // the writer's version, nil if it has deleted the row
}

type version struct {
	commit int64
	values []any // nil once deleted
}

func (r *row) asOf(commit int64) []any {
	for _, v := range slices.Backward(r.versions) {
		if v.commit <= commit {
			return v.values
		}
	}
	return nil
}

func (r *row) committed() []any { return r.asOf(math.MaxInt64) }

func (r *row) newest() []any {
	if r.writer != nil {
		return r.pending
	}
	return r.committed()
}

func (t *table) column(name string) int {
	i := slices.IndexFunc(t.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		panic(fail(207, "Invalid column name '%s'.", name))
	}
	return i
}

func (t *table) primaryKey() *index {
	return find(t.indexes, func(x *index) bool { return x.primary })
}

func (t *table) compare(columns []int, a, b []any) int {
	for _, i := range columns {
		if c := sqltype.Compare(t.columns[i].Type, a[i], b[i]); c != 0 {
			return c
		}
	}
	return 0
}

// rewrite changes every version of every row, for a change of the columns.
func (t *table) rewrite(change func([]any) []any) {
	apply := func(values *[]any) {
		if *values != nil {
			*values = change(slices.Clone(*values))
		}
	}
	for _, r := range t.rows {
		apply(&r.key)
		apply(&r.pending)
		for i := range r.versions {
			apply(&r.versions[i].values)
		}
	}
}

// reader returns how the session sees rows at an isolation level. The function
// gives nil for a row that is not there, and blocks on one that is locked.
func (s *Session) reader(t *table, level string) func(*row) []any {
	tx, commit := s.tx, int64(math.MaxInt64)
	if level == snapshot {
		commit = tx.snapshot
	}
	locking := level != readUncommitted && level != snapshot && (level != readCommitted || !t.db.readsCommittedSnapshot)
	if locking {
		tx.blockOn(t.owner)
	}
	return func(r *row) []any {
		if r.writer == tx || level == readUncommitted {
			return r.newest()
		}
		if locking {
			tx.blockOn(r.writer)
		}
		if (level == repeatableRead || level == serializable) && !t.system && t.readers[tx] == 0 {
			t.share(tx, level)
		}
		return r.asOf(commit)
	}
}

// share locks more than a real server would: all rows that exist, once any is read.
func (t *table) share(tx *transaction, level string) {
	if t.readers == nil {
		t.readers = map[*transaction]int64{}
	}
	if t.readers[tx] = t.lastRow; level == serializable {
		t.readers[tx] = math.MaxInt64
	}
	release := func() { delete(t.readers, tx) }
	tx.steps = append(tx.steps, step{undo: release, commit: release})
}

// awaitWriters blocks while another transaction has changed the table.
func (t *table) awaitWriters(tx *transaction) {
	tx.blockOn(t.owner)
	for _, r := range t.rows {
		tx.blockOn(r.writer)
	}
}

func (t *table) lockExclusively(tx *transaction) {
	t.awaitWriters(tx)
	for reader := range t.readers {
		tx.blockOn(reader)
	}
	if t.owner == nil {
		t.owner = tx
		release := func() { t.owner = nil }
		tx.steps = append(tx.steps, step{undo: release, commit: release})
	}
}

// insertRow adds a row in its place, unless its keys are taken.
func (s *Session) insertRow(t *table, values []any) {
	at := sort.Search(len(t.rows), func(i int) bool { return t.compare(t.order, t.rows[i].key, values) > 0 })
	for _, x := range t.indexes {
		for i := len(t.rows) - 1; x.unique && !x.primary && i >= 0; i-- {
			s.checkKey(t, x, t.rows[i], values)
		}
		for i := at - 1; x.primary && i >= 0 && t.compare(t.order, t.rows[i].key, values) == 0; i-- {
			s.checkKey(t, x, t.rows[i], values)
		}
	}
	t.lastRow++
	r := &row{id: t.lastRow, key: values}
	s.write(t, r, values)
	t.rows = slices.Insert(t.rows, at, r)
}

func (s *Session) checkKey(t *table, x *index, r *row, values []any) {
	clashes := func(other []any) bool { return other != nil && t.compare(x.columns, other, values) == 0 }
	if clashes(r.newest()) || clashes(r.committed()) {
		s.tx.blockOn(r.writer)
	}
	if clashes(r.newest()) {
		panic(fail(2627, "Violation of constraint '%s'. Cannot insert duplicate key in object '%s'.", x.name, t.name))
	}
}

// write gives a row new values, or deletes it for nil.
func (s *Session) write(t *table, r *row, values []any) {
	tx, writer, pending := s.tx, r.writer, r.pending
	tx.blockOn(t.owner)
	tx.blockOn(r.writer)
	for reader, through := range t.readers {
		if r.id <= through {
			tx.blockOn(reader)
		}
	}
	r.writer, r.pending = tx, values
	tx.steps = append(tx.steps, step{
		undo:   func() { r.writer, r.pending = writer, pending },
		commit: func() { s.engine.settle(t, r) },
	})
}

// settle commits a row, and forgets what no snapshot can see.
func (e *Engine) settle(t *table, r *row) {
	if r.writer == nil {
		return
	}
	if r.pending == nil {
		t.dead++
	}
	r.versions = append(r.versions, version{e.commits, r.pending})
	r.writer, r.pending = nil, nil
	if len(r.versions) == 1 || e.hasSnapshots() {
		return
	}
	r.versions = slices.Delete(r.versions, 0, len(r.versions)-1)
	if t.dead > len(t.rows)/2 {
		t.rows, t.dead = slices.DeleteFunc(t.rows, func(r *row) bool { return r.writer == nil && r.committed() == nil }), 0
	}
}
