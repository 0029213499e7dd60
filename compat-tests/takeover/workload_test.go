//go:build large

package takeover

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	createTable = "CREATE TABLE item (id int PRIMARY KEY, version int NOT NULL, padding text DEFAULT repeat('x', 120))"
	tombstone   = "tombstone"
)

// A history lists the events of each key, as in "c 1", "u 2", "d" and "tombstone".
// No key is used again, so each event is unique.
type history map[int][]string

// A writer changes rows that no other does, and so knows their history.
type writer struct {
	conn    *pgx.Conn
	history history
	next    int // the first id that is not yet used
}

// A statement changes n rows of a writer's own, which it first inserts.
type statement func(ctx context.Context, w *writer, n int) error

// reserve returns the ids of n new rows.
func (w *writer) reserve(n int) (first, last int) {
	w.next += n
	w.note(w.next-n, w.next-1, "c 1")
	return w.next - n, w.next - 1
}

func (w *writer) note(first, last int, events ...string) {
	for id := first; id <= last; id++ {
		w.history[id] = append(w.history[id], events...)
	}
}

func (w *writer) exec(ctx context.Context, sql string, args ...any) error {
	_, err := w.conn.Exec(ctx, sql, args...)
	return err
}

func insert(ctx context.Context, w *writer, n int) error {
	first, last := w.reserve(n)
	return w.exec(ctx, "INSERT INTO item SELECT generate_series($1::int, $2), 1", first, last)
}

func copyIn(ctx context.Context, w *writer, n int) error {
	var text strings.Builder
	for id, last := w.reserve(n); id <= last; id++ {
		fmt.Fprintf(&text, "%d\t1\n", id)
	}
	_, err := w.conn.PgConn().CopyFrom(ctx, strings.NewReader(text.String()), "COPY item (id, version) FROM STDIN")
	return err
}

// onNewRows runs sql on the rows from $1 to $2.
func onNewRows(sql string, note func(w *writer, first, last int)) statement {
	return func(ctx context.Context, w *writer, n int) error {
		if err := insert(ctx, w, n); err != nil {
			return err
		}
		first, last := w.next-n, w.next-1
		note(w, first, last)
		return w.exec(ctx, sql+" WHERE id BETWEEN $1 AND $2", first, last)
	}
}

var (
	update    = onNewRows("UPDATE item SET version = 2", func(w *writer, first, last int) { w.note(first, last, "u 2") })
	remove    = onNewRows("DELETE FROM item", func(w *writer, first, last int) { w.note(first, last, "d", tombstone) })
	changeKey = onNewRows("UPDATE item SET id = id + $2::int - $1::int + 1", func(w *writer, first, last int) {
		w.note(first, last, "d", tombstone)
		w.reserve(last - first + 1)
	})
)

// touchOwnRow changes the one row of the writer's that lives through all spells,
// and must stay on its partition.
func touchOwnRow(ctx context.Context, w *writer, id int) error {
	w.note(id, id, fmt.Sprint("u ", len(w.history[id])+1))
	return w.exec(ctx, "UPDATE item SET version = version + 1 WHERE id = $1", id)
}

// A workload commits small transactions from several sessions, whose changes
// interleave in the log.
type workload struct {
	*cluster
	main    *writer // the test's own
	writers []*writer
	// commits is held to keep the writers from committing, though not from writing.
	commits sync.RWMutex
	stop    func()
}

const (
	writers      = 3
	idsPerWriter = 100_000_000
)

// newWorkload gives each writer a row, for the snapshot.
func newWorkload(c *cluster) *workload {
	l := &workload{cluster: c}
	c.db.Exec(c, createTable)
	for i := range writers + 1 {
		id := i * idsPerWriter
		c.db.Exec(c, "INSERT INTO item VALUES ($1, 1)", id)
		l.writers = append(l.writers, &writer{conn: c.db.Connect(c), history: history{id: {"r 1"}}, next: id + 1})
	}
	l.main = l.writers[0]
	return l
}

// start keeps each writer within a few seconds' work of the rows that are published.
// On a busy machine they would else outrun Debezium for good.
func (l *workload) start(published func(id int) bool) {
	const lead = 300
	var running sync.WaitGroup
	done := make(chan struct{})
	for i, w := range l.writers[1:] {
		running.Go(func() {
			ownRow, random := (i+1)*idsPerWriter, rand.New(rand.NewPCG(1, uint64(i)))
			for pace := time.Tick(100 * time.Millisecond); ; {
				if !published(max(w.next-lead, ownRow)) {
					<-pace
				} else if err := l.transact(w, ownRow, random, func() { <-pace }); err != nil {
					l.Error(err)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	l.stop = sync.OnceFunc(func() { close(done); running.Wait() })
	l.Cleanup(l.stop)
}

// transact waits with its transaction open, so that others commit in its midst.
func (l *workload) transact(w *writer, ownRow int, random *rand.Rand, wait func()) error {
	ctx := context.Background()
	statements := []statement{insert, copyIn, update, remove, changeKey}
	if err := w.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := statements[random.IntN(len(statements))](ctx, w, 1+random.IntN(4)); err != nil {
		return err
	}
	wait()
	if err := touchOwnRow(ctx, w, ownRow); err != nil {
		return err
	}
	l.commits.RLock()
	defer l.commits.RUnlock()
	return w.exec(ctx, "COMMIT")
}

// history is for a workload that has stopped.
func (l *workload) history() history {
	all := history{}
	for _, w := range l.writers {
		for id, events := range w.history {
			all[id] = events
		}
	}
	return all
}
