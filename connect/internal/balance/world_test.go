package balance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	tick           = 250 * time.Millisecond
	sessionTimeout = 10 * time.Second
)

// A world is a group coordinator, a config topic and workers, on a clock of its own.
// Each tick, every worker gets a turn.
type world struct {
	*testing.T
	random *rand.Rand
	now    time.Time
	delay  time.Duration
	// calm keeps workers from lagging, and from losing messages.
	calm bool

	topic     []Work // every state that it has had
	lastOwner map[Unit]string
	workers   []*worker
	starts    int // of units, on any worker

	members     map[string]*member
	generation  int32
	rebalancing bool
	sessions    int
	named       int
}

// A member is a session, as the coordinator knows it.
type member struct {
	worker *worker
	heard  time.Time
	report *Report // once it has joined the round
}

type worker struct {
	name    string
	holder  Holder
	lease   Lease
	member  string
	holds   bool
	leads   bool
	joining bool
	plan    *Plan
	read    int // index into the topic
	serving bool
	// leaving workers go once their units have stopped. cutOff ones reach nothing until then.
	leaving bool
	cutOff  time.Time
	up      Share
	stopsAt map[Unit]time.Time
	// idle is set while nothing has happened that could start or stop a unit.
	idle bool
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(0, 0), topic: []Work{{Position: 1, Connectors: map[string]TaskSet{}}},
		lastOwner: map[Unit]string{}, members: map[string]*member{},
	}
}

func (w *world) work() Work { return w.topic[len(w.topic)-1] }

// write changes the config topic. A count below 0 deletes a connector.
func (w *world) write(counts map[string]int) {
	next := Work{w.work().Position + 1, maps.Clone(w.work().Connectors)}
	for name, count := range counts {
		if next.Connectors[name] = (TaskSet{count, Revision(next.Position)}); count < 0 {
			delete(next.Connectors, name)
		}
	}
	w.topic = append(w.topic, next)
}

func (w *world) start(name string) *worker {
	if name == "" {
		w.named++
		name = fmt.Sprintf("w%03d", w.named)
	}
	k := &worker{name: name, up: Share{}, stopsAt: map[Unit]time.Time{}, lease: Lease{SessionTimeout: sessionTimeout, HeartbeatInterval: 3 * time.Second}}
	w.workers = append(w.workers, k)
	return k
}

func (w *world) kill(k *worker) {
	w.workers = slices.DeleteFunc(w.workers, func(other *worker) bool { return other == k })
}

func (k *worker) stop() {
	k.leaving, k.serving, k.leads, k.idle = true, false, false, false
	k.holder.Lose()
}

func (w *world) unlucky() bool { return !w.calm && w.random.IntN(8) == 0 }

func (w *world) step() {
	w.now = w.now.Add(tick)
	workers := slices.Clone(w.workers)
	w.random.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })
	for _, k := range workers {
		if w.now.After(k.cutOff) {
			w.talk(k)
		}
		w.supervise(k)
		if k.leaving && len(k.up) == 0 {
			if w.kill(k); w.now.After(k.cutOff) {
				w.expel(k.member)
			}
		}
	}
	w.coordinate()
}

func (w *world) expel(id string) {
	if w.members[id] != nil {
		delete(w.members, id)
		w.rebalancing = true
	}
}

func (w *world) talk(k *worker) {
	if k.read < len(w.topic)-1 && !w.unlucky() {
		if k.idle = false; w.calm {
			k.read = len(w.topic) - 1
		} else {
			k.read += 1 + w.random.IntN(len(w.topic)-1-k.read)
		}
	}
	k.serving = k.serving || k.holds && !k.leaving && !w.unlucky()
	m := w.members[k.member]
	if m == nil {
		if k.holds {
			w.lose(k)
		}
		w.sessions++
		k.member, k.joining, m = fmt.Sprint(k.name, "/", w.sessions), false, &member{worker: k}
		w.members[k.member], w.rebalancing = m, true
	}
	m.heard = w.now
	k.lease.Renew(w.now)
	view := w.topic[k.read]
	if k.joining || k.idle && !w.rebalancing && k.plan == nil && k.serving == k.holder.reported.Serving && len(k.holder.awaited) == 0 && k.holds {
		return
	}
	if stale, _ := k.holder.Stale(view, k.serving); stale || !k.holds || w.rebalancing || k.plan != nil && k.plan.Outdated(view, w.now) {
		report := k.holder.Report(view, k.serving, w.now)
		report.Member, report.Worker, report.Leads = k.member, k.name, k.leads
		k.joining, m.report, w.rebalancing = true, &report, true
	}
}

func (w *world) lose(k *worker) {
	k.holds, k.leads, k.idle = false, false, false
	k.holder.Lose()
}

// supervise starts and stops a worker's units, and holds each start to the rules.
func (w *world) supervise(k *worker) {
	if k.holds && !w.now.Before(k.lease.StopAt()) {
		w.lose(k)
	}
	if k.idle && len(k.stopsAt) == 0 {
		return
	}
	k.idle = true
	view, cut := w.topic[k.read], !k.holds && !w.now.Before(k.lease.CutAt())
	for _, u := range k.up.Units() {
		if k.stopsAt[u].IsZero() && k.holder.Revoked(u, view) {
			// Some outlast the session, unless they are cut.
			if k.stopsAt[u] = w.now; w.unlucky() {
				k.stopsAt[u] = w.now.Add(time.Duration(w.random.Int64N(int64(12 * time.Second))))
			}
		}
		if at := k.stopsAt[u]; !at.IsZero() && (cut || !w.now.Before(at)) {
			delete(k.up, u)
			delete(k.stopsAt, u)
			k.holder.Release(u)
		}
	}
	for u := range k.holder.Granted() {
		if _, up := k.up[u]; up || !k.holder.Acquire(u, view) {
			continue
		}
		revision, _ := view.revision(u)
		w.checkStart(k, u, revision)
		k.up[u], w.lastOwner[u] = revision, k.name
		w.starts++
	}
}

func (w *world) checkStart(k *worker, u Unit, revision Revision) {
	const mostTasks = 10
	for _, other := range w.workers {
		if _, up := other.up[u]; up {
			w.Fatalf("%s starts %v, which %s runs", k.name, u, other.name)
		}
		for id := 0; u.Task != Itself && id < mostTasks; id++ {
			if running, up := other.up[Unit{u.Connector, id}]; up && running != revision {
				w.Fatalf("%s starts revision %d of %v, while %s runs revision %d of task %d", k.name, revision, u, other.name, running, id)
			}
		}
	}
}

// coordinate ends silent sessions, and a round that all have joined.
func (w *world) coordinate() {
	for id, m := range w.members {
		if w.now.Sub(m.heard) >= sessionTimeout {
			w.expel(id)
		}
	}
	ids := slices.Sorted(maps.Keys(w.members))
	if !w.rebalancing || len(ids) == 0 || slices.ContainsFunc(ids, func(id string) bool { return w.members[id].report == nil }) {
		return
	}
	w.generation++
	reachable := func(k *worker) bool { return slices.Contains(w.workers, k) && w.now.After(k.cutOff) }
	assignor := w.members[ids[w.random.IntN(len(ids))]].worker
	round := Round{Work: w.topic[assignor.read], Delay: w.delay, LastOwner: func(u Unit) string { return w.lastOwner[u] }}
	for _, id := range ids {
		round.Reports = append(round.Reports, *w.members[id].report)
	}
	plan := round.Plan(w.now)
	w.rebalancing = false
	leaders := 0
	for _, id := range ids {
		k := w.members[id].worker
		w.members[id].report, k.joining, k.plan = nil, false, nil
		// A member whose answer is lost joins again.
		if !reachable(k) || !reachable(assignor) || !w.calm && w.random.IntN(8*len(ids)) == 0 {
			w.rebalancing = true
		} else {
			a := plan.Assignments[id]
			k.holder.Assign(w.generation, a, w.now)
			k.holds, k.leads, k.idle = true, a.Leader == id, false
			if k.leaving {
				k.stop()
			}
			if k == assignor {
				k.plan = plan
			}
		}
		if k.leads {
			leaders++
		}
	}
	if leaders > 1 {
		w.Fatalf("generation %d has %d leaders", w.generation, leaders)
	}
}

// settle runs until nothing has happened for longer than any timeout.
func (w *world) settle() {
	w.Helper()
	w.calm = true
	quiet := max(w.delay, sessionTimeout) + 5*time.Second
	for began, since, generation := w.now, w.now, w.generation; w.now.Sub(since) < quiet; w.step() {
		if generation != w.generation || w.rebalancing {
			since, generation = w.now, w.generation
		}
		if w.now.Sub(began) > 10*quiet {
			w.Fatalf("the group does not come to rest; it is at generation %d", w.generation)
		}
	}
}

// owners returns where each unit runs.
func (w *world) owners() map[Unit]string {
	owners := map[Unit]string{}
	for _, k := range w.workers {
		for u := range k.up {
			owners[u] = k.name
		}
	}
	return owners
}

// expectEven checks that all work runs, at its present revision, and is spread.
func (w *world) expectEven() {
	w.Helper()
	connectors, tasks := w.work().units()
	if running := len(w.owners()); running != len(connectors)+len(tasks) {
		w.Fatalf("%d units run, of %d", running, len(connectors)+len(tasks))
	}
	leaders := 0
	for _, k := range w.workers {
		counts := map[bool]int{}
		for u, running := range k.up {
			if want, ok := w.work().revision(u); !ok || running != want {
				w.Fatalf("%s runs revision %d of %v, want %d", k.name, running, u, want)
			}
			counts[u.Task == Itself]++
		}
		for itself, all := range map[bool]int{true: len(connectors), false: len(tasks)} {
			if n := len(w.workers); counts[itself] < all/n || counts[itself] > (all+n-1)/n {
				w.Fatalf("%s runs %d of %d units, among %d workers", k.name, counts[itself], all, n)
			}
		}
		if k.leads {
			leaders++
		}
	}
	if leaders != 1 {
		w.Fatalf("%d workers lead", leaders)
	}
}
