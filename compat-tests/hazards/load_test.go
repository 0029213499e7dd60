package hazards

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A load writes without pause, also across restarts of the server. Each
// transaction adds 1 to n in a row of item, so a gap or an overlap shows in the
// row's events. It also inserts or deletes a row of churn.
type load struct {
	*rig
	commits atomic.Int64
	finish  func()
}

func (r *rig) startLoad() *load {
	r.Helper()
	const writers = 2
	r.sql(createItem, "INSERT INTO item SELECT i, 0 FROM generate_series(0, 49) i", "CREATE TABLE churn (id int PRIMARY KEY)")
	ctx, cancel := context.WithTimeout(context.Background(), 5*testbed.Patience)
	var running sync.WaitGroup
	l := &load{rig: r, finish: func() { cancel(); running.Wait() }}
	r.Cleanup(l.finish)
	url := r.db.URL()
	for writer := range writers {
		running.Go(func() { l.write(ctx, url, writer) })
	}
	l.advance()
	return l
}

// write never interrupts a statement, so that none commits after it has returned.
func (l *load) write(ctx context.Context, url string, writer int) {
	const transaction = `UPDATE item SET n = n + 1 WHERE id = %d;
		WITH gone AS (DELETE FROM churn WHERE id = %d RETURNING id) INSERT INTO churn SELECT %[2]d WHERE NOT EXISTS (SELECT FROM gone)`
	pace := time.NewTicker(4 * time.Millisecond)
	defer pace.Stop()
	var conn *pgx.Conn
	for i := 0; ctx.Err() == nil; i++ {
		<-pace.C
		if conn == nil || conn.IsClosed() {
			conn, _ = pgx.Connect(ctx, url) // nil while the server is away
		} else if _, err := conn.Exec(context.Background(), fmt.Sprintf(transaction, i%50, writer*100+i%37)); err == nil {
			l.commits.Add(1)
		}
	}
	if conn != nil {
		conn.Close(context.Background())
	}
}

// advance waits for a good number of further commits.
func (l *load) advance() {
	l.Helper()
	target := l.commits.Load() + 100
	testbed.Eventually(l, func() error {
		if l.commits.Load() < target {
			return fmt.Errorf("the load has made %d commits, want %d", l.commits.Load(), target)
		}
		return nil
	})
}

// flows waits until changes that are yet to be made have been published.
func (l *load) flows() {
	l.Helper()
	l.advance()
	l.catchUp()
}

// arrivedAtLeastOnce ends the load and checks that no change is missing, and
// returns how many came again.
func (l *load) arrivedAtLeastOnce() (repeats int) {
	l.Helper()
	l.advance()
	l.finish()
	l.catchUp()
	l.foldsToTable("item")
	l.foldsToTable("churn")
	highest := map[string]int{}
	for _, e := range l.events("item") {
		var row struct{ N int }
		l.Must(json.Unmarshal(e.After, &row))
		before, seen := highest[e.Key]
		switch {
		case !seen && e.Op != "r":
			l.Fatalf("%s comes before its row's snapshot", e)
		case seen && row.N <= before:
			repeats++
		case seen && row.N > before+1:
			l.Fatalf("%s follows n=%d, so a change is missing", e, before)
		default:
			highest[e.Key] = row.N
		}
	}
	return repeats
}

func (l *load) arrivedOnce() {
	l.Helper()
	if repeats := l.arrivedAtLeastOnce(); repeats > 0 {
		l.Fatalf("%d changes came twice", repeats)
	}
}
