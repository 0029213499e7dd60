package mysqlhazards

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const loadRows = 10

// A load writes without pause. Each transaction adds 1 to n in two rows of item, so
// a gap or an overlap shows in a row's events, and half a transaction in their sum.
type load struct {
	*rig
	commits atomic.Int64
	halt    func()
}

func (r *rig) startLoad() *load {
	r.Helper()
	r.sql(createItem, createDigits, "INSERT INTO item SELECT i, 0 FROM digit")
	l := &load{rig: r}
	l.run()
	return l
}

// run starts the writers, on the server that the rig has now.
func (l *load) run() {
	l.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*testbed.Patience)
	var running sync.WaitGroup
	l.halt = func() { cancel(); running.Wait() }
	for writer := range 2 {
		conn := l.db.Connect(l)
		running.Go(func() { l.write(ctx, conn, writer) })
	}
	l.Cleanup(l.halt)
	l.advance()
}

// write never interrupts a statement, so that none commits after it has returned.
func (l *load) write(ctx context.Context, conn *sql.Conn, writer int) {
	const half = loadRows / 2
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for i := writer; ctx.Err() == nil; i++ {
		<-pace.C
		if _, err := conn.ExecContext(context.Background(), "UPDATE item SET n = n + 1 WHERE id IN (?, ?)", i%half, i%half+half); err == nil {
			l.commits.Add(1)
		}
	}
}

// advance waits for a good number of further commits.
func (l *load) advance() {
	l.Helper()
	target := l.commits.Load() + 30
	testbed.Eventually(l, func() error {
		if l.commits.Load() < target {
			return fmt.Errorf("the load has made %d commits, want %d", l.commits.Load(), target)
		}
		return nil
	})
}

// flows waits until a change that is yet to be made has been published.
func (l *load) flows() {
	l.Helper()
	l.advance()
	n := testbed.Query[int](l, l.db, "SELECT n + 1 FROM item WHERE id = 0")
	l.eventsThrough("item", fmt.Sprintf(`u {"id":0,"n":%d}`, n))
}

// finish ends the load with a row that marks the end.
func (l *load) finish() {
	l.Helper()
	l.advance()
	l.halt()
	l.sql(insert(loadRows))
}

type row struct{ ID, N int }

func (r *rig) after(e event) (after row) {
	r.Helper()
	r.Must(json.Unmarshal(e.After, &after))
	return after
}

// hasLoadAtLeastOnce checks that no change of a finished load is missing, and
// returns how many came again.
func (r *rig) hasLoadAtLeastOnce() (repeats int) {
	r.Helper()
	highest := map[int]int{}
	for _, e := range r.eventsThrough("item", created(loadRows)[0]) {
		after := r.after(e)
		before, seen := highest[after.ID]
		switch {
		case !seen && e.Op == "u":
			r.Fatalf("%s comes before its row's snapshot", e)
		case seen && after.N <= before:
			repeats++
		case seen && after.N > before+1:
			r.Fatalf("%s follows n=%d, so a change is missing", e, before)
		default:
			highest[after.ID] = after.N
		}
	}
	r.Same("the last n of each row", r.items(), highest)
	return repeats
}

func (r *rig) hasLoadOnce() {
	r.Helper()
	if repeats := r.hasLoadAtLeastOnce(); repeats > 0 {
		r.Fatalf("%d changes came twice", repeats)
	}
}

// items returns n by id, as the table has them.
func (r *rig) items() (table map[int]int) {
	r.Helper()
	r.Must(json.Unmarshal([]byte(testbed.Query[string](r, r.db, "SELECT json_objectagg(id, n) FROM item")), &table))
	return table
}
