package faults

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A phase is a step of the delivery at which a worker can be held.
type phase string

const (
	inSnapshot    phase = "snapshot"
	atSeam        phase = "seam"
	inTransaction phase = "in transaction"
	beforeTrail   phase = "before trail"
	beforeOffset  phase = "before offset"
	beforeCommit  phase = "before commit"
	beforeReply   phase = "before reply"
	beforeConfirm phase = "before confirm"
)

var phases = []phase{inSnapshot, atSeam, inTransaction, beforeTrail, beforeOffset, beforeCommit, beforeReply, beforeConfirm}

// opens reports whether a connector passes the phase only at the start of its life.
func (p phase) opens() bool { return p == inSnapshot || p == atSeam }

// A kind is what is done to a worker that is held.
type kind string

const (
	kill        kind = "kill the worker"
	shortFreeze kind = "freeze it briefly"
	longFreeze  kind = "freeze it past its session"

	loseMessage     kind = "lose the message"
	cutDatabase     kind = "cut the database's link"
	cutKafka        kind = "cut Kafka's links"
	silenceDatabase kind = "half-open the database's link"
	silenceKafka    kind = "half-open Kafka's links"
	delayLinks      kind = "delay all links"
	isolate         kind = "keep Kafka out of reach"
	restartDatabase kind = "restart the database"
	crashDatabase   kind = "crash the database"
	killBroker      kind = "kill a broker"
	killCoordinator kind = "kill the coordinator"
)

// The decks have a kind more often if it takes less time.
var (
	workerKinds = []kind{kill, kill, kill, shortFreeze, longFreeze, longFreeze}
	otherKinds  = []kind{
		loseMessage, cutDatabase, cutDatabase, cutKafka, cutKafka, silenceDatabase, silenceKafka, delayLinks, delayLinks,
		isolate, restartDatabase, restartDatabase, crashDatabase, crashDatabase, killBroker, killCoordinator,
	}
)

func (k kind) hitsWorker() bool { return slices.Contains(workerKinds, k) }

// A fault is a kind at a phase, with all that is left to chance.
type fault struct {
	kind  kind
	phase phase
	// linger is how long the rest of the worker runs on while the message is held.
	linger time.Duration
	// length is that of a short freeze.
	length time.Duration
	// posthumous lets the held message of a killed worker arrive.
	posthumous bool
	// broker is the one to kill, if the held message is not for one. In a cluster it
	// picks the worker to ask, or the bystander.
	broker int
	// afterOffsets, in a round of loads, is how many offsets Kafka takes before the phase counts.
	afterOffsets int
}

// A lane is one delivery mode on one database.
type lane struct {
	fixture     fixture
	exactlyOnce bool
}

func (l lane) String() string {
	if l.exactlyOnce {
		return l.fixture.name + ", exactly once"
	}
	return l.fixture.name + ", at least once"
}

// workers is as few as the faults need. At least once that is one, since any worker
// may be frozen past its session, and nothing would fence it.
func (l lane) workers() int {
	switch {
	case l.fixture.clustered:
		return 3
	case l.exactlyOnce:
		return 2
	}
	return 1
}

func (l lane) has(p phase) bool {
	return (p != beforeCommit || l.exactlyOnce) && (p != beforeConfirm || l.fixture.confirms)
}

// faultsPerRound is low because only a new connector has a snapshot and a seam.
const faultsPerRound = 10

// plan spreads n faults over rounds. It deals from shuffled decks, so that no seed
// neglects a phase or a kind. Two in three faults of each phase hit the worker.
func (l lane) plan(n int, random *rand.Rand) (rounds [][]fault) {
	if l.fixture.loads {
		return l.planLoads(n, random)
	}
	both := []phase{inSnapshot, atSeam}
	openings := newDeck(random, both, both, both, both[:1], both[1:])
	streaming := newDeck(random, slices.DeleteFunc(slices.Clone(phases), func(p phase) bool { return p.opens() || !l.has(p) })...)
	ofWorker, ofOthers := newDeck(random, workerKinds...), newDeck(random, otherKinds...)
	targets := map[phase]*deck[func() kind]{}
	for _, p := range phases {
		targets[p] = newDeck(random, ofWorker.deal, ofWorker.deal, ofOthers.deal)
	}
	targets[beforeReply] = newDeck(random, ofWorker.deal, ofWorker.deal, ofOthers.deal, func() kind { return loseMessage })
	if l.fixture.clustered {
		ofCluster := newDeck(random, clusterKinds...)
		for _, p := range phases {
			targets[p] = newDeck(random, ofCluster.deal)
		}
	}

	if l.fixture.reloads {
		ofReloads := newDeck(random, reloadKinds...)
		for _, p := range phases {
			targets[p] = newDeck(random, ofReloads.deal)
		}
		openings = newDeck(random, []phase(nil))
	}

	for ; n > 0; n -= faultsPerRound {
		order := slices.Clone(openings.deal())
		for len(order) < faultsPerRound {
			order = append(order, streaming.deal())
		}
		var round []fault
		for _, p := range order[:min(n, faultsPerRound)] {
			round = append(round, fault{
				kind: targets[p].deal()(), phase: p,
				linger:     time.Duration(random.IntN(2)*random.IntN(300)) * time.Millisecond,
				length:     time.Duration(100+random.IntN(700)) * time.Millisecond,
				posthumous: random.IntN(3) == 0,
				broker:     random.IntN(brokers),
			})
		}
		rounds = append(rounds, round)
	}
	return rounds
}

// A deck deals each of its cards once before any comes again.
type deck[C any] struct {
	random *rand.Rand
	cards  []C
	dealt  int
}

func newDeck[C any](random *rand.Rand, cards ...C) *deck[C] {
	return &deck[C]{random: random, cards: slices.Clone(cards)}
}

func (d *deck[C]) deal() C {
	i := d.dealt % len(d.cards)
	if d.dealt++; i == 0 {
		d.random.Shuffle(len(d.cards), func(a, b int) { d.cards[a], d.cards[b] = d.cards[b], d.cards[a] })
	}
	return d.cards[i]
}

func (f fixture) planned(faults int, seed uint64) *tally {
	planned := newTally()
	for i, l := range lanesOf(f) {
		for _, fault := range slices.Concat(l.plan(f.share(faults)/2, randomOf(seed, i))...) {
			planned.count(l, fault)
		}
	}
	return planned
}

func TestEverySeedPlansAFullSoak(t *testing.T) {
	for _, f := range []fixture{postgres, mysql} {
		for seed := range uint64(200) {
			planned := f.planned(300, seed)
			if !slices.EqualFunc(planned.faults, f.planned(300, seed).faults, func(a, b struck) bool { return a.fault == b.fault }) {
				t.Fatalf("%s: seed %d gives two plans", f.name, seed)
			}
			if err := planned.shortfall(f.share(10)); err != nil || planned.total() != f.share(300) {
				t.Fatalf("%s: seed %d plans %d faults: %v", f.name, seed, planned.total(), err)
			}
		}
	}
}

func TestTheShortRunHasTheMainPhasesAndKinds(t *testing.T) {
	for _, c := range []struct {
		fixture
		phases []phase
		kinds  []kind
	}{
		{postgres, phases, []kind{kill, longFreeze, loseMessage, cutDatabase, crashDatabase, killBroker}},
		{mysql, []phase{inSnapshot, atSeam, inTransaction, beforeOffset}, []kind{kill, cutDatabase, crashDatabase}},
	} {
		planned := c.planned(shortRun, c.shortSeed)
		for _, p := range c.phases {
			if planned.where(func(s struck) bool { return s.phase == p }) == 0 {
				t.Errorf("%s: no fault is in phase %q; choose another shortSeed", c.name, p)
			}
		}
		for _, k := range c.kinds {
			if planned.where(func(s struck) bool { return s.kind == k }) == 0 {
				t.Errorf("%s: no fault is to %s; choose another shortSeed", c.name, k)
			}
		}
	}
}
