package engine

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A log is what a database has committed, and its capture job has yet to read.
type log struct {
	block  uint32
	slot   uint16
	unread []entry
}

// An entry is a transaction.
type entry struct {
	lsn          []byte // of its commit
	began, ended time.Time
	changes      []*change
	altered      *table // by ddl, to have columns
	columns      []column
	ddl          string
}

// A change is an insert without before, and a delete without after.
type change struct {
	table         *table
	columns       []column
	before, after []any
	seqval        []byte
	command       int64
}

func (l *log) nextLSN() []byte {
	if l.slot++; l.slot == math.MaxUint16 {
		l.block, l.slot = l.block+8, 1
	}
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32([]byte{0, 0, 0, 0x25}, l.block), l.slot)
}

func (l *log) commitLSN() []byte {
	lsn := l.nextLSN()
	l.block, l.slot = l.block+8, 1
	return lsn
}

func (l *log) append(e entry) []byte {
	e.lsn = l.commitLSN()
	l.unread = append(l.unread, e)
	return e.lsn
}

func (s *Session) logDDL(t *table, statement any) {
	if now := s.engine.now(); t.isCaptured() {
		t.db.append(entry{began: now, ended: now, altered: t, columns: t.columns, ddl: s.textOf(statement)})
	}
}

// A capture is a database's change tables, and the job that fills them.
type capture struct {
	db               *database
	instances        []*instance
	mapping, history *table
	hasJob, running  bool
	lastMapped       time.Time
	scans            []*scan // the latest
	errors           [][]any
}

type instance struct {
	name, role    string
	source, table *table
	// captured are places in the source. In the change table they follow the five first columns.
	captured    []int
	key         *index
	enabled     []byte // from where it captures
	start       []byte // what cleanup has left
	supportsNet bool
}

const (
	leadingColumns  = 5
	maxTransactions = 500 // in one scan
	idleInterval    = 100 * time.Millisecond
)

// A scan is a row of sys.dm_cdc_log_scan_sessions.
type scan struct {
	id, transactions, commands, errors, empty int
	started, ended                            time.Time
	first, last                               []byte
}

func (t *table) instances() (list []*instance) {
	if t.db.cdc != nil {
		for _, in := range t.db.cdc.instances {
			if in.source == t {
				list = append(list, in)
			}
		}
	}
	return list
}

func (t *table) isCaptured() bool { return t.instances() != nil }

func (c *capture) remove(in *instance) {
	c.instances = slices.DeleteFunc(c.instances, func(other *instance) bool { return other == in })
	delete(c.db.tables, qualified("cdc", in.table.name))
	c.history.rows = slices.DeleteFunc(c.history.rows, func(r *row) bool { return r.key[1] == in.table.id })
}

func (c *capture) dueWhileIdle() bool {
	return len(c.scans) == 0 || time.Since(c.scans[len(c.scans)-1].ended) >= idleInterval
}

// scan copies transactions from the log in one commit. If there are none, it may write a filler row.
func (c *capture) scan(e *Engine, fill bool) {
	e.commits++
	this := &scan{id: 1, started: e.now()}
	for len(c.db.unread) > 0 && this.transactions < maxTransactions {
		next := c.db.unread[0]
		if err := try(func() { c.apply(e, next) }); err != nil {
			c.running, this.errors = false, 1
			c.errors = append(c.errors, []any{0, 7, e.now(), err.Number, 16, 1, err.Message})
			break
		}
		if c.db.unread = c.db.unread[1:]; this.first == nil {
			this.first = next.lsn
		}
		this.last, this.transactions, this.commands = next.lsn, this.transactions+1, this.commands+len(next.changes)
	}
	if this.ended = e.now(); this.transactions+this.errors == 0 {
		this.empty = 1
		if fill {
			c.mapLSN(e, entry{lsn: c.db.commitLSN(), began: this.ended, ended: this.ended}, []byte{0})
		}
	}
	if n := len(c.scans); n > 0 {
		last := c.scans[n-1]
		if this.id = last.id + 1; this.empty > 0 && last.empty > 0 {
			// Empty scans in a row share a session.
			this.id, this.empty, c.scans = last.id, last.empty+1, c.scans[:n-1]
		}
	}
	c.scans = append(c.scans[max(0, len(c.scans)-31):], this)
}

func (c *capture) apply(e *Engine, tx entry) {
	rows := map[*instance][][]any{}
	for _, in := range c.instances {
		if bytes.Compare(tx.lsn, in.enabled) < 0 {
			continue
		}
		if tx.altered == in.source {
			c.history.put(e, in.source.id, in.table.id, flag(in.retype(tx.columns)), tx.ddl, tx.lsn, wall(tx.ended))
		}
		for _, ch := range tx.changes {
			if ch.table == in.source {
				rows[in] = append(rows[in], in.rowsOf(tx.lsn, ch)...)
			}
		}
	}
	for in, list := range rows {
		// Backward, so that a query which relies on an order that it does not ask for goes wrong.
		for _, values := range slices.Backward(list) {
			in.table.put(e, values...)
		}
	}
	c.mapLSN(e, tx, append([]byte{0, 0}, tx.lsn[4:8]...))
}

func (c *capture) mapLSN(e *Engine, tx entry, id []byte) {
	c.mapping.put(e, tx.lsn, wall(tx.began), wall(tx.ended), id, make([]byte, 10))
	c.lastMapped = time.Now()
}

func wall(t time.Time) any { return sqltype.Convert(t, zonedType, dateTimeType) }

func flag(b bool) int64 { return int64(truthOf(b)+1) / 2 }

// put appends a committed row.
func (t *table) put(e *Engine, values ...any) {
	t.rows = append(t.rows, &row{key: values, versions: []version{{e.commits, values}}})
}

// storedType is that of a column in a change table.
func storedType(c column) sqltype.Type {
	if c.Type.Kind == sqltype.RowVersion {
		return sqltype.Of(sqltype.Binary, 8)
	}
	return c.Type
}

// retype follows the source's changes of type, and reports whether there were any.
func (in *instance) retype(source []column) (changed bool) {
	for i, at := range in.captured {
		if to := storedType(source[at]); to != in.table.columns[leadingColumns+i].Type {
			in.table.retype(leadingColumns+i, to)
			changed = true
		}
	}
	return changed
}

// The values of __$operation.
const opDelete, opInsert, opBefore, opAfter int64 = 1, 2, 3, 4

func (in *instance) rowsOf(lsn []byte, ch *change) [][]any {
	isUpdate := ch.before != nil && ch.after != nil
	changed := each(in.captured, func(at int) bool {
		return !isUpdate || ch.columns[at].computed == nil && !sqltype.Identical(ch.columns[at].Type, ch.before[at], ch.after[at])
	})
	mask := make([]byte, (len(changed)+7)/8)
	for i, set := range changed {
		mask[len(mask)-1-i/8] |= byte(flag(set)) << (i % 8)
	}
	image := func(operation int64, source []any) []any {
		values := []any{lsn, nil, ch.seqval, operation, mask}
		for i, at := range in.captured {
			c, v := ch.columns[at], source[at]
			isOld := operation == opDelete || operation == opBefore
			if c.computed != nil || isOld && c.Type.IsOldLOB() || operation == opBefore && c.Type.Length == sqltype.Max && !changed[i] {
				v = nil
			}
			values = append(values, sqltype.Assign(v, c.Type, in.table.columns[leadingColumns+i].Type))
		}
		return append(values, ch.command)
	}
	switch {
	case ch.after == nil:
		return [][]any{image(opDelete, ch.before)}
	case ch.before == nil:
		return [][]any{image(opInsert, ch.after)}
	case slices.Contains(changed, true):
		return [][]any{image(opBefore, ch.before), image(opAfter, ch.after)}
	}
	return nil // no captured column has changed
}

// cleanUp raises an instance's low end, and deletes what lies below it.
func (c *capture) cleanUp(in *instance, low []byte) {
	below := func(limit []byte) func(*row) bool {
		return func(r *row) bool { return bytes.Compare(r.key[0].([]byte), limit) < 0 }
	}
	if bytes.Compare(low, in.start) > 0 {
		in.start = low
	}
	in.table.rows = slices.DeleteFunc(in.table.rows, below(in.start))
	oldest := slices.MinFunc(c.instances, func(a, b *instance) int { return bytes.Compare(a.start, b.start) })
	c.mapping.rows = slices.DeleteFunc(c.mapping.rows, below(oldest.start))
}
