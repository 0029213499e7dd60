package faults

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

// The faults of a cluster. The owner is the worker that is held, which has the bank's
// task. A worker that goes comes back once the others have done without it.
const (
	stopOwner       kind = "stop the task's worker"
	stopBystander   kind = "stop another worker"
	killOwner       kind = "kill the task's worker"
	killLeader      kind = "kill the leader"
	freezeOwner     kind = "freeze the task's worker"
	freezeLeader    kind = "freeze the leader"
	cutOffOwner     kind = "cut the task's worker off from Kafka"
	cutOffLeader    kind = "cut the leader off from Kafka"
	partition       kind = "partition the workers"
	toggleNeighbour kind = "add or remove a connector"
	reconfigure     kind = "reconfigure the connector"

	// freezeBystander stands in, at least once, for a freeze that would hit the owner.
	// Nothing fences that, so the order of a key's records is not promised.
	freezeBystander kind = "freeze another worker"
)

var clusterKinds = []kind{
	stopOwner, stopBystander, killOwner, killLeader, freezeOwner, freezeLeader,
	cutOffOwner, cutOffLeader, partition, toggleNeighbour, reconfigure,
}

// strikeCluster returns the kind that it has struck.
func (r *round) strikeCluster(f fault, held *catch, before roll) kind {
	t, victim := r.t, held.worker
	bystander, asked := (held.worker+1+f.broker%2)%len(r.workers), r.workers[f.broker]
	switch f.kind {
	case killLeader, freezeLeader, cutOffLeader:
		victim = before.leader
	case stopBystander:
		victim = bystander
	}
	if (f.kind == freezeOwner || f.kind == freezeLeader) && victim == held.worker && !r.lane.exactlyOnce {
		f.kind, victim = freezeBystander, bystander
	}
	w := r.workers[victim]
	// The held message must not come after a successor's, which only fencing could prevent.
	letGo := func(fate wire.Fate) {
		if victim != held.worker {
			fate = wire.Pass
		}
		held.release(fate)
	}
	releaseSoon := func() { time.AfterFunc(100*time.Millisecond, func() { held.release(wire.Pass) }) }
	doWithout := func() { r.doWithout(w, before) }

	switch f.kind {
	case stopOwner, stopBystander:
		releaseSoon()
		w.Stop(t)
		doWithout()
		w.Launch(t)
	case killOwner, killLeader:
		if w.Kill(t); f.posthumous {
			held.release(wire.Pass)
		}
		letGo(wire.Drop)
		doWithout()
		w.Launch(t)
	case freezeOwner, freezeLeader, freezeBystander:
		if victim == held.worker {
			r.depose(held, doWithout)
			break
		}
		w.Freeze(t)
		held.release(wire.Pass)
		doWithout()
		w.Thaw(t)
	case cutOffOwner, cutOffLeader:
		r.cutOff(victim, func() { letGo(wire.Drop); doWithout() })
	case partition:
		releaseSoon()
		r.partition(w, before)
	case toggleNeighbour:
		releaseSoon()
		r.toggle(r.neighbours[0], asked)
	case reconfigure:
		releaseSoon()
		r.touch(r.connector, asked)
	default:
		t.Fatalf("no way to %s", f.kind)
	}
	return f.kind
}

// partition severs all links between the workers. Meanwhile a connector needs new
// tasks, and the bank's task has to move.
func (r *round) partition(owner *worker, before roll) {
	for _, w := range r.workers {
		w.rest.Sever()
	}
	owner.Stop(r.t)
	r.doWithout(owner, before)
	owner.Start(r.t)

	changed := r.neighbours[len(r.neighbours)-1].name
	var calls sync.WaitGroup
	defer calls.Wait()
	for _, w := range r.workers { // all but the leader's get stuck on their way there
		calls.Go(func() { _, _ = w.Try(http.MethodPatch, "/connectors/"+changed+"/config", harmlessChange()) })
	}
	time.Sleep(sessionTimeout / 2)
	for _, w := range r.workers {
		w.rest.Mend()
	}
}

// touch has a connector's task replaced.
func (r *round) touch(connector string, through *worker) {
	r.insist(through, http.MethodPatch, fmt.Sprintf("/connectors/%s/config", connector), harmlessChange())
}

func harmlessChange() map[string]string {
	return map[string]string{"note": testbed.UniqueName("change")}
}
