//go:build large

package takeover

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

const tombstone = "tombstone"

// A history lists the events of each key, as in "c 1", "u 2", "d" and "tombstone".
// No key is used again, so each event is unique.
type history map[int][]string

// A session is a connection to either kind of database.
type session interface {
	exec(ctx context.Context, sql string) error
}

// A writer changes rows that no other does, and so knows their history.
type writer struct {
	session
	history history
	next    int // the first id that is not yet used
}

// A statement changes n rows of a writer's own.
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

func insert(ctx context.Context, w *writer, n int) error {
	var rows []string
	for id, last := w.reserve(n); id <= last; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 1)", id))
	}
	return w.exec(ctx, "INSERT INTO item (id, version) VALUES "+strings.Join(rows, ", "))
}

// onLastRows runs sql on the writer's n newest rows.
func (w *writer) onLastRows(ctx context.Context, n int, sql string, events ...string) error {
	w.note(w.next-n, w.next-1, events...)
	return w.exec(ctx, fmt.Sprintf("%s WHERE id BETWEEN %d AND %d", sql, w.next-n, w.next-1))
}

func update(ctx context.Context, w *writer, n int) error {
	return w.onLastRows(ctx, n, "UPDATE item SET version = 2", "u 2")
}

func remove(ctx context.Context, w *writer, n int) error {
	return w.onLastRows(ctx, n, "DELETE FROM item", "d", tombstone)
}

func changeKey(ctx context.Context, w *writer, n int) error {
	defer w.reserve(n)
	return w.onLastRows(ctx, n, fmt.Sprint("UPDATE item SET id = id + ", n), "d", tombstone)
}

func onNewRows(s statement) statement {
	return func(ctx context.Context, w *writer, n int) error {
		if err := insert(ctx, w, n); err != nil {
			return err
		}
		return s(ctx, w, n)
	}
}

// touchOwnRow changes the one row of the writer's that lives through all spells,
// and must stay on its partition.
func touchOwnRow(ctx context.Context, w *writer, id int) error {
	w.note(id, id, fmt.Sprint("u ", len(w.history[id])+1))
	return w.exec(ctx, fmt.Sprint("UPDATE item SET version = version + 1 WHERE id = ", id))
}

// A workload commits small transactions from several sessions, whose changes
// interleave in the log.
type workload struct {
	*cluster
	main    *writer // the test's own
	writers []*writer
	// commits is held to keep the writers from committing, though not from writing.
	commits sync.RWMutex
	// turns is held to keep them between transactions.
	turns      sync.RWMutex
	statements []statement
	stop       func()
}

const (
	writers      = 3
	idsPerWriter = 100_000_000
)

// newWorkload gives each writer a row, for the snapshot.
func newWorkload(c *cluster, connect func(writer int) session, more ...statement) *workload {
	l := &workload{cluster: c, statements: append(more, insert, onNewRows(update), onNewRows(remove), onNewRows(changeKey))}
	for i := range writers + 1 {
		id := i * idsPerWriter
		w := &writer{session: connect(i), history: history{id: {"r 1"}}, next: id + 1}
		c.Must(w.exec(c.Context(), fmt.Sprintf("INSERT INTO item (id, version) VALUES (%d, 1)", id)))
		l.writers = append(l.writers, w)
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
	l.turns.RLock()
	defer l.turns.RUnlock()
	if err := w.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := l.statements[random.IntN(len(l.statements))](ctx, w, 1+random.IntN(4)); err != nil {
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
