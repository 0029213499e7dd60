package faults

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	// With the bank's, that gives each worker one or two tasks.
	neighbourCount = 4
	tickInterval   = 100 * time.Millisecond
)

// A neighbour is a connector beside the bank's, on a database of its own that gets
// numbered rows. It reaches that database past the proxies.
type neighbour struct {
	name, topic string
	config      map[string]string
	removed     bool

	stopTicking func()
	rows        int // only once it has stopped
	failure     error
}

func (r *round) startNeighbours() {
	for _, w := range r.workers {
		w.AwaitReady(r.t)
	}
	for i := range neighbourCount {
		db := r.server.newDatabase(r.t, r.kafka.Kafka)
		n := &neighbour{name: fmt.Sprint("neighbour-", i), topic: db.topicStem + "tick", config: db.connector, removed: true}
		n.config["retriable.restart.connector.wait.ms"] = "300"
		session, err := db.dialect.Connect(r.t.Context())
		testbed.Must(r.t, err)
		testbed.Must(r.t, session.Exec(r.t.Context(), "CREATE TABLE tick (id int PRIMARY KEY)"))
		n.stopTicking = r.beside(func(ctx context.Context) {
			defer session.Close()
			for ; ctx.Err() == nil && n.failure == nil; time.Sleep(tickInterval) {
				n.rows++
				n.failure = session.Exec(context.WithoutCancel(ctx), fmt.Sprintf("INSERT INTO tick VALUES (%d)", n.rows))
			}
		})
		r.toggle(n, r.workers[i%len(r.workers)])
		r.neighbours = append(r.neighbours, n)
	}
}

// toggle removes a neighbour, or adds it again. It then goes on from its offset.
func (r *round) toggle(n *neighbour, through *worker) {
	if n.removed = !n.removed; n.removed {
		r.insist(through, http.MethodDelete, "/connectors/"+n.name, nil)
	} else {
		r.insist(through, http.MethodPut, "/connectors/"+n.name+"/config", n.config)
	}
}

// auditNeighbours needs the workers still running.
func (r *round) auditNeighbours() {
	if len(r.neighbours) == 0 {
		return
	}
	for _, n := range r.neighbours {
		n.stopTicking()
		if testbed.Must(r.t, n.failure); n.removed {
			r.toggle(n, r.workers[0])
		}
	}
	r.callRoll()
	for _, n := range r.neighbours {
		r.awaitNil(n.name+" catches up", func() error {
			last, err := testbed.CountRows(r.kafka.Read(r.t, n.topic), !r.lane.exactlyOnce)
			if err != nil {
				r.t.Error(err)
				r.tally.add(r.lane, outcome{violations: 1})
			} else if last < n.rows {
				return fmt.Errorf("it is at row %d of %d", last, n.rows)
			}
			return nil
		})
		r.tally.add(r.lane, outcome{neighbourRows: n.rows})
	}
}
