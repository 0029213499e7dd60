package main

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// startUpShare is the part of Connect's time that spoor may take.
const startUpShare = 0.2

// startUp times workers with no connectors. Only the warm-up has to create their topics.
func (b *bench) startUp(t testbed.T, w workload) {
	arms := b.armsAmong(spoorArm, spoorOnceArm, debeziumArm, debeziumOnceArm)
	workers := map[string]*testbed.Worker{}
	for _, a := range arms {
		workers[a.name] = testbed.NewWorker(t, b.workerOptions(a))
	}
	results := alternate(b, t, w, arms, nil, func(a arm) time.Duration {
		worker, began := workers[a.name], time.Now()
		worker.Launch(t)
		defer worker.Stop(t)
		for ; worker.Running() && time.Since(began) < testbed.Patience; time.Sleep(5 * time.Millisecond) {
			if reply, err := worker.Try(http.MethodGet, "/health", nil); err == nil && reply.Status == http.StatusOK {
				return time.Since(began)
			}
		}
		t.Fatalf("%s did not get healthy", a.name)
		return 0
	})

	fmt.Printf("\n%s: %s; median (least-most)\n", w.name, w.description)
	table := newTable(os.Stdout)
	defer table.flush()
	table.row("", "seconds")
	for _, a := range arms {
		table.row(a.name, spread(results[a.name], "%.3f", time.Duration.Seconds))
	}
	for _, p := range pairsIn(results) {
		table.row(p.String(), shareOf(results[p.ours], results[p.theirs], time.Duration.Seconds, startUpShare))
	}
}
