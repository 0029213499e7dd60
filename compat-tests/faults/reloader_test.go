package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
)

// reloadChunk makes a reload of the bank take dozens of chunks.
const reloadChunk = "200"

// reloadKinds are those of a round with reloads, which mostly kills.
var reloadKinds = []kind{kill, kill, kill, kill, longFreeze, cutDatabase, cutKafka, crashDatabase}

// A reloader asks for one reload of all tables after the other, at any worker.
type reloader struct {
	audit.Reloads
	// enough asks for no further one, and idle says that the last is completed.
	enough, idle atomic.Bool
}

// keepReloading returns a function that waits for the last reload's end.
func (r *round) keepReloading() (finish func()) {
	if !r.lane.fixture.reloads {
		return func() {}
	}
	r.await("the consumer has the load", func() bool { return r.bank.Consumed() > 0 })
	r.reloader.From = r.bank.Now()
	stop := r.beside(func(ctx context.Context) {
		for !r.reloader.enough.Load() && r.reloadOnce(ctx, fmt.Sprint("reload-", r.reloader.Count)) {
			r.reloader.Count++
		}
		r.reloader.idle.Store(true)
	})
	return func() {
		r.reloader.enough.Store(true)
		r.await("the last reload is completed", r.reloader.idle.Load)
		stop()
	}
}

// reloadOnce asks until it has an answer, and from then on expects the connector to remember.
func (r *round) reloadOnce(ctx context.Context, id string) bool {
	type reload struct{ ID, Table, State, Error string }
	method, request := http.MethodPost, any(map[string]any{"id": id, "tables": []string{`.*\.(` + strings.Join(bank.Tables, "|") + ")"}})
	for turn, told := 0, time.Now(); ctx.Err() == nil; turn++ {
		time.Sleep(100 * time.Millisecond)
		reply, err := r.workers[turn%len(r.workers)].Try(method, "/connectors/"+r.connector+"/reloads", request)
		var answer struct{ Reloads []reload }
		if err != nil || reply.Status >= http.StatusMultipleChoices || json.Unmarshal(reply.Body, &answer) != nil {
			continue
		}
		if method, request = http.MethodGet, nil; time.Since(told) > 15*time.Second {
			told = time.Now()
			r.t.Logf("%s takes long: %s", id, reply.Body[max(bytes.Index(reply.Body, []byte(id)), 0):])
		}
		own := slices.DeleteFunc(answer.Reloads, func(other reload) bool { return other.ID != id })
		if len(own) != len(bank.Tables) || slices.ContainsFunc(own, func(r reload) bool { return r.State == "FAILED" || r.State == "STOPPED" }) {
			r.t.Errorf("%s is %v", id, own)
			return false
		} else if !slices.ContainsFunc(own, func(r reload) bool { return r.State != "COMPLETED" }) {
			return true
		}
	}
	return false
}

// auditReloads returns the evidence without the reloaded rows.
func (r *round) auditReloads(e audit.Evidence) (audit.Evidence, []audit.Violation) {
	if !r.lane.fixture.reloads {
		return e, nil
	}
	rest, rows, violations := audit.CheckReloads(e, r.reloader.Reloads)
	resumed := 0
	for _, w := range r.workers {
		resumed += strings.Count(w.Log(), "Going on with a reload")
	}
	if r.t.Logf("%d reloads with %d rows, resumed %d times", r.reloader.Count, rows, resumed); resumed == 0 || rows == 0 {
		r.t.Error("no fault has interrupted a reload")
	}
	return rest, violations
}
