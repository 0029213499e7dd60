//go:build large

package cluster

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// One worker has everything, so that each troublemaker is beside the connector a.
func TestAConnectorsTroubleStaysItsOwn(t *testing.T) {
	r := newRig(t, exactlyOnce, settings{"task.shutdown.graceful.timeout.ms": "5000"})
	r.binary = filepath.Join(t.TempDir(), "faulty")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", r.binary, "./testdata/faulty").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	w := r.join(1)
	r.capture("a")
	r.load()
	undisturbed := func(by string) {
		t.Helper()
		r.expect(w, http.MethodGet, "/health", nil, http.StatusOK)
		r.expect(w, http.MethodGet, "/connectors?expand=status&expand=info", nil, http.StatusOK, `"a":`)
		r.expectEachRowOnce()
		if n := r.starts("a"); n != 1 {
			t.Fatalf("after %s, the neighbour's task has started %d times", by, n)
		}
	}
	faulty := func(trouble string) settings { return settings{"connector.class": "Faulty", "trouble": trouble} }
	fails := func(name string, parts ...string) {
		t.Helper()
		trace, _ := w.AwaitState(t, name, "FAILED").Failure()
		r.Must(testbed.Mentions(trace, parts...))
		undisturbed(name)
	}

	for _, trouble := range []string{"fail", "panic", "panic-in-plan"} {
		w.Create(t, trouble, faulty(trouble))
		fails(trouble, "told to "+trouble)
	}
	if reply := w.CallSettled(t, http.MethodPut, "/connectors/refused/config", faulty("panic-in-check")); reply.Status < http.StatusBadRequest {
		t.Errorf("a check that panics gives %s", reply)
	}
	undisturbed("a panic in a check")

	// These stalls never end, and what follows happens beside them.
	go func() { _, _ = w.Try(http.MethodPut, "/connectors/unchecked/config", faulty("stall-in-check")) }()
	w.AwaitLog(t, "told to stall-in-check")
	for _, trouble := range []string{"stall-in-plan", "stall", "spin"} {
		w.Create(t, trouble, faulty(trouble))
		w.AwaitLog(t, "told to "+trouble+"\n")
		undisturbed(trouble)
	}
	w.Do(t, http.MethodDelete, "/connectors/stall", nil)
	undisturbed("the removal of a task that does not stop")

	wide := r.db.Server.NewDatabase(t)
	wide.Exec(t, "CREATE TABLE blob (id int PRIMARY KEY, body text)")
	w.Create(t, "wide", wide.ConnectorConfig())
	wide.AwaitStreaming(t, wide.Name)
	wide.Exec(t, "INSERT INTO blob SELECT i, repeat('x', 900000) FROM generate_series(1, 50) i")
	undisturbed("large rows")
	r.kafka.AwaitRecords(t, wide.Name+".public.blob", 50)
	wide.Exec(t, "INSERT INTO blob VALUES (0, repeat('x', 100000000))")
	fails("wide", "max.request.size")

	// Nor do the stalls hold up a rebalance.
	r.join(1)
	testbed.Eventually(t, func() error {
		layout, err := w.Layout()
		if err == nil && (len(layout.Workers) != 2 || len(layout.Workers[0].Tasks) == 0 || len(layout.Workers[1].Tasks) == 0) {
			err = fmt.Errorf("the work is not shared: %+v", layout)
		}
		return err
	})
	r.expectEachRowOnce()
}
