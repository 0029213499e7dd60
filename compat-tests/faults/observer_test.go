package faults

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

// names are what one connector goes by on the wire.
type names struct {
	connector, group                   string
	topicStem, trail, state, offsetLog string
}

func (n names) transactionalID() string { return n.group + "-" + n.connector + "-0" }

func (n names) isTable(topic string) bool { return strings.HasPrefix(topic, n.topicStem) }

func (n names) isOutput(topic string) bool {
	return n.isTable(topic) || topic == n.trail || topic == n.state
}

// offsetKey is how the keys of the connector's offsets begin. Its neighbours share their topic.
func (n names) offsetKey() []byte { return []byte(`["` + n.connector + `",`) }

func (n names) sendsOffset(s sighting) bool {
	return s.sends(n.offsetLog) && bytes.Contains(s.Bytes, n.offsetKey())
}

func (n names) takesOffset(s sighting) bool {
	return s.acknowledges(n.offsetLog) && bytes.Contains(s.Request.Bytes, n.offsetKey())
}

// A sighting is a message between a worker and a broker, or else its database.
type sighting struct {
	*wire.Message
	worker, broker int
}

func (s sighting) sends(topic string) bool { return s.FromClient && slices.Contains(s.Topics, topic) }

func (s sighting) acknowledges(topic string) bool {
	return !s.FromClient && slices.Contains(s.Topics, topic)
}

// An observer follows one round's traffic, and holds messages in its traps.
type observer struct {
	names
	exactlyOnce bool
	now         func() audit.Tick
	// stirred is nudged when a trap has something new.
	stirred chan struct{}

	mu sync.Mutex
	progress
	traps   []*trap
	conduct []conduct // by worker
}

// progress is how far the delivery has come.
type progress struct {
	snapshots int // transactions that readers have begun
	offsets   int // that Kafka has taken
	streamed  bool
	anchored  audit.Tick // when Kafka first took a table's record

	fresh   bool // Kafka has taken records since the latest offset was sent
	laden   bool // it had taken some before that one
	written bool // it has taken that offset

	writtenAt time.Time
	confirmed uint64
}

// conduct is what is known of one worker.
type conduct struct {
	isolated bool
	fencedAt time.Time // when it last took the task's transactional id
	// deposedAt is set from when another has taken over until it has joined the
	// group again. Whatever it gets done in that time is a trespass.
	deposedAt time.Time
	// restreamed says that it has asked for the log again in that time. Its earlier
	// stream is dead, or the other could not have taken the slot, so nothing that it
	// sends there reaches the database.
	restreamed bool
	trespasses []string
}

func (o *observer) see(s sighting) <-chan wire.Fate {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.conduct[s.worker].isolated && s.broker != noBroker {
		dropped := make(chan wire.Fate, 1)
		dropped <- wire.Drop
		return dropped
	}
	o.judge(s)
	advances := s.Kind == wire.Confirm && s.Position > o.confirmed
	o.follow(s)
	for _, tr := range o.traps {
		if !tr.partInKafka && o.takesRecords(s) && bytes.Contains(s.Request.Bytes, tr.run) {
			tr.partInKafka = true
			o.stir()
		}
		if o.offsets >= tr.afterOffsets && o.springs(tr, s, advances) {
			c := &catch{sighting: s, at: time.Now(), fate: make(chan wire.Fate, 1), afterSeam: o.streamed}
			tr.catches = append(tr.catches, c)
			o.stir()
			return c.fate
		}
	}
	return nil
}

func (o *observer) takesRecords(s sighting) bool {
	return !s.FromClient && slices.ContainsFunc(s.Topics, o.isTable)
}

func (o *observer) follow(s sighting) {
	if o.takesRecords(s) {
		if o.fresh = true; o.anchored == 0 {
			o.anchored = o.now()
		}
	}
	switch {
	case s.Kind == wire.BeginSnapshot:
		o.snapshots++
	case s.Kind == wire.StartStream:
		o.streamed = true
	case s.Kind == wire.Confirm:
		o.confirmed = max(o.confirmed, s.Position)
	case o.sendsOffset(s):
		o.fresh, o.laden, o.written = false, o.fresh, false
	case o.takesOffset(s):
		o.written, o.writtenAt, o.offsets = true, time.Now(), o.offsets+1
	}
}

// springs says which message stands for each phase.
func (o *observer) springs(tr *trap, s sighting, advances bool) bool {
	commit := s.Kind == wire.Commit && s.TransactionalID == o.transactionalID()
	switch tr.phase {
	case inSnapshot, inTransaction:
		return s.broker == noBroker && !s.FromClient && bytes.Contains(s.Bytes, tr.row)
	case atSeam:
		return s.Kind == wire.StartStream
	case beforeTrail:
		return s.sends(o.trail)
	case beforeOffset:
		return o.laden && o.sendsOffset(s)
	case beforeCommit:
		return o.laden && o.written && commit && s.FromClient
	case beforeReply:
		return o.laden && (commit && s.Granted || !o.exactlyOnce && o.takesOffset(s))
	default:
		return advances
	}
}

func (o *observer) judge(s sighting) {
	c := &o.conduct[s.worker]
	ofTask := s.Granted && s.TransactionalID == o.transactionalID()
	if ofTask && s.Kind == wire.Fence {
		c.fencedAt = time.Now()
	}
	if c.deposedAt.IsZero() || s.Request != nil && !s.Request.PassedAfter(c.deposedAt) {
		return
	}
	switch {
	case s.Kind == wire.Sync && s.Granted:
		c.deposedAt, c.restreamed = time.Time{}, false
	case s.Kind == wire.StartStream:
		c.restreamed = true
	case s.Kind == wire.Confirm && s.Position > 0 && c.restreamed:
		c.trespasses = append(c.trespasses, fmt.Sprint("confirmed position ", s.Position))
	case !s.FromClient && slices.ContainsFunc(s.Topics, o.isOutput), o.takesOffset(s):
		c.trespasses = append(c.trespasses, fmt.Sprint("wrote to ", s.Topics))
	case ofTask && s.Kind == wire.Commit:
		c.trespasses = append(c.trespasses, "committed")
	case ofTask && s.Kind == wire.Fence:
		c.trespasses = append(c.trespasses, "fenced its successor")
	}
}

func (o *observer) stir() {
	select {
	case o.stirred <- struct{}{}:
	default:
	}
}

// locked runs f while no message is being looked at.
func (o *observer) locked(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
}
