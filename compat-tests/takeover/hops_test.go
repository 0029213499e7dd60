//go:build large

package takeover

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestHopsUnderConstantWrites(t *testing.T) {
	inBothModes(t, func(c *cluster) {
		c.db.Exec(c, "CREATE TABLE item (id int PRIMARY KEY, version int NOT NULL, padding text DEFAULT repeat('x', 120))")
		l := newWorkload(c, func(int) session { return postgresSession{c.db.Connect(c)} }, copyIn)
		c.java.Start(c)
		r := newRelay(l, c.java, "public", c.db.Server.Port(), func(connector string) settings { return c.config(connector, nil) })
		r.run(c.db.AwaitStreaming)
		stoppedInside := map[*testbed.Worker]bool{}
		for _, large := range []statement{nil, insert, copyIn} {
			for _, next := range []*testbed.Worker{c.spoor, c.java} {
				if large == nil {
					r.catchUp()
					r.worker.Stop(r)
				} else if r.stopInside(large) {
					stoppedInside[r.worker] = true
				}
				r.handTo(next)
				next.Start(c)
			}
		}
		r.finish()
		r.worker.Stop(r)
		if len(stoppedInside) != 2 {
			c.Error("one of the two never stopped inside a large transaction")
		}
		for name := range connectors {
			r.audit(name)
			r.expectAnEpochForEachSpell(name)
		}
	})
}

type postgresSession struct{ *pgx.Conn }

func (s postgresSession) exec(ctx context.Context, sql string) error {
	_, err := s.Exec(ctx, sql)
	return err
}

func copyIn(ctx context.Context, w *writer, n int) error {
	var text strings.Builder
	for id, last := w.reserve(n); id <= last; id++ {
		fmt.Fprintf(&text, "%d\t1\n", id)
	}
	_, err := w.session.(postgresSession).PgConn().CopyFrom(ctx, strings.NewReader(text.String()), "COPY item (id, version) FROM STDIN")
	return err
}

// stopInside stops the worker in a transaction that comes too slowly to end first,
// and reports whether that has worked.
func (r *relay) stopInside(s statement) bool {
	r.Helper()
	const rows = 6000 // about a megabyte
	r.stall(&r.commits, s, rows)
	r.awaitRow(r.main.next - rows + 10)
	defer r.trickle()()
	r.worker.Stop(r)
	return !r.feeds["plain"].has(r.main.next - 1)
}

// expectAnEpochForEachSpell matters because the trail lacks what Debezium has published.
func (r *relay) expectAnEpochForEachSpell(connector string) {
	var last int64
	for _, s := range r.stops[connector] {
		if s.by == r.java && s.offset.Epoch != 0 || s.by == r.spoor && s.offset.Epoch <= last {
			r.Errorf("connector %s has left the offset %+v after epoch %d", connector, s.offset, last)
		}
		last = max(last, s.offset.Epoch)
	}
}
