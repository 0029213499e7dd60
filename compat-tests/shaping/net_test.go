//go:build large

package shaping

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// A ledger moves amounts between rows that come, go and change their keys, so that
// their sum is 0 after every transaction.
type ledger struct {
	*rig
	random  *rand.Rand
	amounts map[int]int // by id
	changes int
}

func (l *ledger) add(id, n int) string {
	_, exists := l.amounts[id]
	if l.amounts[id] += n; !exists {
		return fmt.Sprintf("INSERT INTO account VALUES (%d, %d)", id, n)
	}
	return fmt.Sprintf("UPDATE account SET n = n + %d WHERE id = %d", n, id)
}

func (l *ledger) transact(steps int) {
	var statements []string
	for range steps {
		from, to := l.random.IntN(12), l.random.IntN(12)
		n, exists := l.amounts[from]
		_, taken := l.amounts[to]
		switch kind := l.random.IntN(4); {
		case kind == 0 && exists && !taken:
			delete(l.amounts, from)
			l.amounts[to], statements = n, append(statements, fmt.Sprintf("UPDATE account SET id = %d WHERE id = %d", to, from))
		case kind <= 1 && exists:
			delete(l.amounts, from)
			statements = append(statements, fmt.Sprintf("DELETE FROM account WHERE id = %d", from), l.add(to, n))
		default:
			n = 1 + l.random.IntN(100)
			statements = append(statements, l.add(from, -n), l.add(to, n))
		}
	}
	l.changes += len(statements)
	l.db.Transact(l, statements...)
}

func (l *ledger) work() {
	for range 40 {
		l.transact(1 + l.random.IntN(5))
	}
	l.transact(500) // which no batch holds
}

func TestNetChangesSurviveKills(t *testing.T) {
	for _, mode := range []string{"disabled", "enabled"} {
		t.Run("exactly once "+mode, func(t *testing.T) {
			onEachServer(t, func(r *rig) {
				seed := uint64(time.Now().UnixNano())
				r.Logf("seed %d", seed)
				l := &ledger{rig: r, random: rand.New(rand.NewPCG(seed, 0)), amounts: map[int]int{}}
				r.runOn(startWorker(r, map[string]string{"exactly.once.source.support": mode, "session.timeout.ms": "6000", "heartbeat.interval.ms": "1000"}))
				r.sql("CREATE TABLE account (id int PRIMARY KEY, n int)")
				r.start("net.changes=true")
				for range 3 {
					l.work()
					r.Worker.Kill(r)
					l.work()
					r.db.AwaitStopped(r)
					r.Worker.Start(r)
					r.db.AwaitStreaming(r)
				}
				l.work()
				r.drain()
				l.check()
			})
		})
	}
}

func (l *ledger) check() {
	want, topic := replica{}, l.db.Topic("account")
	for id, n := range l.amounts {
		want[fmt.Sprintf(`%s {"id":%d}`, topic, id)] = fmt.Sprintf(`{"id":%d,"n":%d}`, id, n)
	}
	records := kafka.Read(l, topic)
	if l.Logf("%d changes gave %d records", l.changes, len(records)); len(records) >= l.changes {
		l.Errorf("nothing was netted")
	}
	l.Must(replica{}.fold(l, records).differs(want))
	consumed := replica{}
	l.consume(func(tx *trail.Transaction, records []*kgo.Record) {
		sum := 0
		for _, text := range consumed.fold(l, records) {
			var row struct{ N int }
			l.Must(json.Unmarshal([]byte(text), &row))
			sum += row.N
		}
		if sum != 0 {
			l.Fatalf("at %s the consumer has a state that the table never had: %v", tx.Position, slices.Sorted(maps.Values(consumed)))
		}
	})
	l.Must(consumed.differs(want))
}

// After a start the trail lists changes that have no records, which a processor must not see.
func TestAProcessorGetsOnlyTheNetChanges(t *testing.T) {
	onEachServer(t, func(r *rig) {
		l := &ledger{rig: r, random: rand.New(rand.NewPCG(1, 0)), amounts: map[int]int{}}
		r.sql("CREATE TABLE account (id int PRIMARY KEY, n int)")
		r.start("net.changes=true", "envelope.dialect=ordered", "processor=row")
		r.drain()
		l.work()
		r.db.AwaitStopped(r)
		r.Resume()
		r.drain()
		l.check()
	})
}
