package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A memoryTrail is a trail's topic. A nil value stands for a transaction marker.
type memoryTrail struct {
	values [][]byte
	oldest int64
}

var errQuiet = errors.New("the trail is quiet")

func (m *memoryTrail) end() int64 { return int64(len(m.values)) }

// A memoryFeed tells once that the trail is exhausted, and then gives up waiting.
type memoryFeed struct {
	*memoryTrail
	waited bool
}

func (m *memoryTrail) newFeed() feed { return &memoryFeed{memoryTrail: m} }

func (f *memoryFeed) read(_ context.Context, offset int64) (reading, error) {
	switch {
	case offset < f.oldest:
		return reading{outcome: expired, next: f.oldest}, nil
	case offset < f.end() && f.values[offset] == nil:
		return reading{outcome: passed, next: offset + 1}, nil
	case offset < f.end():
		return reading{value: f.values[offset], offset: offset, next: offset + 1}, nil
	}
	if f.waited = !f.waited; f.waited {
		return reading{outcome: exhausted}, nil
	}
	return reading{}, errQuiet
}

// In the simulated source, transaction 0 of an epoch is its snapshot. Each change
// is named by its table, and so is the same whichever worker lists it.
func sizeOfTransaction(epoch int64, n uint64) uint64 { return (uint64(epoch)*7+n*n)%6 + min(n, 1) }

func numberOf(p format.Position) uint64 {
	if !p.Log {
		return 0
	}
	return p.Commit.Low
}

func changeName(epoch int64, n, i uint64) string { return fmt.Sprintf("%d/%d/%d", epoch, n, i) }

func topicOf(n, i uint64) string { return []string{"a", "a", "a", "b"}[(n*3+i/2)%4] }

// A worker lists the source from a position on.
type worker struct {
	epoch  int64
	writer *format.Writer
}

// list adds one change, or one end.
func (w worker) list() {
	at := w.writer.Position()
	n, i := numberOf(at), at.Count
	if at.Closed {
		n, i = n+1, 0
	}
	w.writer.Begin(n > 0, offsets.Commit{Low: max(n, 1)}, n == 0, int64(n))
	if i == sizeOfTransaction(w.epoch, n) {
		w.writer.Close()
	} else {
		w.writer.Add(changeName(w.epoch, n, i), 'c', []format.Ref{{Topic: topicOf(n, i)}})
	}
}

// A fact is a transaction whose end the trail has, from a worker of its latest epoch.
type fact struct {
	epoch int64
	n     uint64
	// first is the offset at which its start was first listed.
	first int64
}

type simulation struct {
	trail memoryTrail
	// workers has the one that runs last, after those that do not know of it.
	workers []worker
	stored  format.Position
	facts   []fact
	begun   map[uint64]int64 // in the latest epoch
	// expiredAhead is set once an offset has expired that the reader may have needed.
	expiredAhead, savedExpiredAhead bool
	// start is the offset before which the reader may have missed entries.
	start int64

	topics   subset
	sequence *sequence
	saved    Bookmark
	// The reader has dealt with the facts before due; saved is at savedDue.
	due, savedDue int
	// told is the epoch that the reader's caller knows of.
	told, savedTold int64
	started, ended  bool
}

func (s *simulation) current() worker { return s.workers[len(s.workers)-1] }

func (s *simulation) newEpoch(*rapid.T) {
	epoch := int64(1)
	if len(s.workers) > 0 {
		epoch = s.current().epoch + 1
	}
	s.stored, s.begun = format.Position{}, map[uint64]int64{}
	s.workers = append(s.workers, worker{epoch, format.NewWriter(epoch, s.stored)})
	s.trail.values = append(s.trail.values, format.Opening(epoch))
}

func (s *simulation) write(t *rapid.T, w worker) {
	for range rapid.IntRange(1, 9).Draw(t, "listed") {
		w.list()
		at := w.writer.Position()
		if n := numberOf(at); w.epoch == s.current().epoch {
			if _, ok := s.begun[n]; !ok {
				s.begun[n] = s.trail.end()
			}
			if at.Closed && !slices.ContainsFunc(s.facts, func(f fact) bool { return f.epoch == w.epoch && f.n == n }) {
				s.facts = append(s.facts, fact{w.epoch, n, s.begun[n]})
			}
		}
	}
	s.trail.values = append(s.trail.values, w.writer.TakeAll()...)
}

func (s *simulation) wanted(f fact) (names []string) {
	for i := range sizeOfTransaction(f.epoch, f.n) {
		if s.topics.has(format.Ref{Topic: topicOf(f.n, i)}) {
			names = append(names, changeName(f.epoch, f.n, i))
		}
	}
	return names
}

// owed returns the index of the next fact that the reader must yield.
func (s *simulation) owed() int {
	i := s.due
	for i < len(s.facts) && s.facts[i].n > 0 && s.wanted(s.facts[i]) == nil {
		i++
	}
	return i
}

// mayMiss reports whether the reader may have seen only repeats of what came
// before the fact that is due. It can then be behind, or hear of a new epoch first.
func (s *simulation) mayMiss() bool { return s.facts[s.owed()].first < s.start }

func (s *simulation) open(t *rapid.T, from place) {
	limit := rapid.SampledFrom([]int64{0, 4000, listingBytes}).Draw(t, "limit")
	s.sequence = &sequence{
		newFeed: s.trail.newFeed, walk: walk{feed: s.trail.newFeed(), cursor: from.cursor, end: endless}, topics: s.topics, limit: limit,
		reached: from.cursor, newEpoch: from.newEpoch, untold: from.newEpoch,
	}
	s.expiredAhead = s.expiredAhead || s.trail.oldest > from.cursor.offset && from.cursor.footing != atHead
}

func (s *simulation) expire(t *rapid.T) {
	s.trail.oldest = rapid.Int64Range(s.trail.oldest, s.trail.end()).Draw(t, "oldest")
	s.start = s.trail.oldest
	needed := s.sequence.walk.cursor.offset
	if s.sequence.open != nil {
		needed = s.sequence.open.start.offset
	}
	if len(s.sequence.walk.ahead()) > 0 {
		needed = min(needed, s.sequence.walk.entry)
	}
	s.expiredAhead = s.expiredAhead || s.trail.oldest > needed
}

// read takes one transaction, and reports whether there was one.
func (s *simulation) read(t *rapid.T) bool {
	if s.ended {
		return false
	}
	var names []string
	l, err := s.sequence.next(t.Context())
	if err == nil {
		for changes, failure := range s.sequence.pieces(t.Context(), l) {
			for _, c := range changes {
				if s.topics.touches(c) {
					names = append(names, c.Table)
				}
			}
			err = failure
		}
	}
	switch {
	case errors.Is(err, ErrGap) && s.expiredAhead:
		s.ended = true
		return false
	case errors.Is(err, errQuiet) && (!s.started || s.owed() == len(s.facts) || s.mayMiss()):
		return false
	case err != nil:
		t.Fatalf("with %d of %d transactions read: %v", s.due, len(s.facts), err)
	}

	got := slices.IndexFunc(s.facts, func(f fact) bool { return f.epoch == l.end.epoch && f.n == uint64(l.micros) })
	if stale := (fact{epoch: l.end.epoch, n: uint64(l.micros)}); got < 0 && s.start > 0 && stale.epoch < s.current().epoch && slices.Equal(names, s.wanted(stale)) {
		// The next epoch's opening has expired, so a stale worker seems to be current.
		// What it lists is true, but beyond the facts.
		s.ended, s.saved = true, ""
		return false
	} else if got < 0 {
		t.Fatalf("yielded transaction %d of epoch %d, which has not ended", l.micros, l.end.epoch)
	}
	f := s.facts[got]
	if s.started && got != s.owed() && (got < s.owed() || !s.mayMiss() || !l.newEpoch) {
		t.Fatalf("yielded %+v as number %d, but number %d is due", f, got, s.owed())
	}
	if !slices.Equal(names, s.wanted(f)) || l.load != (f.n == 0) {
		t.Fatalf("%+v has changes %v, and load is %t", f, names, l.load)
	}
	if s.started && l.newEpoch != (f.epoch != s.told) {
		t.Fatalf("after epoch %d, %+v has newEpoch %t", s.told, f, l.newEpoch)
	}
	s.started, s.due, s.told = true, got+1, f.epoch
	return true
}

func (s *simulation) save(*rapid.T) {
	if s.sequence.reached.at.Closed && !s.ended {
		s.saved, s.savedDue, s.savedTold = place{cursor: s.sequence.reached, newEpoch: s.sequence.untold}.bookmark(), s.due, s.told
		s.savedExpiredAhead = s.expiredAhead
	}
}

func (s *simulation) resume(t *rapid.T) {
	if s.saved == "" {
		return
	}
	from, err := s.saved.place()
	if err != nil {
		t.Fatal(err)
	}
	s.due, s.told, s.ended, s.expiredAhead = s.savedDue, s.savedTold, false, s.savedExpiredAhead
	s.open(t, from)
}

func newSimulation(t *rapid.T) *simulation {
	s := &simulation{topics: rapid.SampledFrom([]subset{nil, nil, {"b": true}}).Draw(t, "topics")}
	s.newEpoch(t)
	return s
}

// sourceActions are what can happen on the workers' side.
func (s *simulation) sourceActions() map[string]func(*rapid.T) {
	write := func(t *rapid.T) { s.write(t, s.current()) }
	return map[string]func(*rapid.T){
		"write": write, "write more": write, "write again": write,
		"marker":       func(*rapid.T) { s.trail.values = append(s.trail.values, nil) },
		"store offset": func(*rapid.T) { s.stored = s.current().writer.Position() },
		"crash": func(*rapid.T) {
			s.workers = append(s.workers, worker{s.current().epoch, format.NewWriter(s.current().epoch, s.stored)})
		},
		"stale write": func(t *rapid.T) { s.write(t, rapid.SampledFrom(s.workers).Draw(t, "worker")) },
		"new epoch": func(t *rapid.T) {
			if rapid.IntRange(0, 3).Draw(t, "rarely") == 3 {
				s.newEpoch(t)
			}
		},
	}
}

func TestEachTransactionComesWholeOnceAndInOrderOrThereIsAGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		s.open(t, place{cursor: cursor{footing: atHead}})
		s.started, s.told = true, 1
		if _, err := s.sequence.next(t.Context()); !errors.Is(err, errQuiet) {
			t.Fatal(err)
		}
		actions := s.sourceActions()
		actions["read"] = func(t *rapid.T) { s.read(t) }
		actions["save"], actions["resume"] = s.save, s.resume
		if rapid.Bool().Draw(t, "expires") {
			actions["expire"] = s.expire
		}
		t.Repeat(actions)
		// A worker that lives lists all that any has listed, so no loss stays hidden.
		for known := len(s.facts); len(s.facts) == known; {
			s.write(t, s.current())
		}
		for more := true; more; {
			more = s.read(t)
		}
		if !s.ended && s.owed() != len(s.facts) && (!s.mayMiss() || !s.sequence.newEpoch) {
			t.Fatalf("only %d of %d transactions came, and no error", s.owed(), len(s.facts))
		}
	})
}

func TestAStartAnywhereYieldsNoPartAndMissesNothingLater(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		actions := s.sourceActions()
		delete(actions, "stale write") // one as the first entry can give a gap
		t.Repeat(actions)
		start := rapid.Int64Range(0, s.trail.end()).Draw(t, "start")
		if s.start = start; rapid.Bool().Draw(t, "from the end") {
			s.open(t, place{cursor: cursor{offset: start, footing: atTail}})
		} else {
			s.trail.oldest = start
			s.open(t, place{cursor: cursor{footing: atHead}})
		}
		firstWhole := slices.IndexFunc(s.facts, func(f fact) bool { return f.first >= start && (f.n == 0 || s.wanted(f) != nil) })
		if s.read(t); firstWhole >= 0 && (!s.started || s.due > firstWhole+1) {
			t.Fatalf("started after transaction %d, which lies wholly after offset %d", firstWhole, start)
		}
		for more := true; more; {
			more = s.read(t)
		}
	})
}

func TestAMissingEntryIsAGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		for range rapid.IntRange(2, 9).Draw(t, "entries") {
			s.write(t, s.current())
		}
		lost := rapid.Int64Range(1, s.trail.end()-2).Draw(t, "lost")
		s.trail.values[lost] = nil
		s.open(t, place{cursor: cursor{footing: atHead}})
		for {
			l, err := s.sequence.next(t.Context())
			if errors.Is(err, ErrGap) {
				if _, err := s.sequence.next(t.Context()); !errors.Is(err, ErrGap) {
					t.Fatalf("a second call gets past the gap: %v", err)
				}
				return
			}
			if err != nil || l.lastEntry >= lost {
				t.Fatalf("offset %d is lost, and the reader gives %+v, %v", lost, l, err)
			}
		}
	})
}
