package consumer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestSnapshotAndThenTransactionsInCommitOrder(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.exec("INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1)")
		r := s.open(trail.Config{}) // before there is a trail
		s.stream(nil)
		load := r.expect("a.r(r1) a.r(r2) b.r(r1)")

		slow := s.db.Connect(s)
		_, err := slow.Exec(s.Context(), "BEGIN; INSERT INTO b VALUES (9), (8), (7); UPDATE a SET n = 1 WHERE id = 2")
		s.Must(err)
		began := time.Now().Truncate(time.Microsecond)
		s.exec("INSERT INTO a VALUES (5); DELETE FROM b WHERE id = 1; UPDATE a SET id = 6 WHERE id = 1", "BEGIN; INSERT INTO a VALUES (0); ROLLBACK")
		_, err = slow.Exec(s.Context(), "INSERT INTO a VALUES (3); COMMIT")
		s.Must(err)
		first := r.expect("a.c(c5) b.d(d1 -1) a.u(d1 -1 c6)")
		second := r.expect("b.c(c9) b.c(c8) b.c(c7) a.u(u2) a.c(c3)")
		if !load.Load || first.Load || first.NewEpoch || first.Epoch != load.Epoch || first.Position < load.Position || second.Position <= first.Position ||
			first.Time.Before(began) || second.Time.Before(first.Time) || second.Time.After(time.Now()) {
			s.Errorf("got %+v\nthen %+v\nthen %+v", load, first, second)
		}

		onlyB := s.open(trail.Config{Topics: []string{s.topic("b")}, FromBeginning: true})
		s.exec("INSERT INTO a VALUES (4)", "INSERT INTO b VALUES (4)")
		onlyB.expect("b.r(r1)", "b.d(d1 -1)", "b.c(c9) b.c(c8) b.c(c7)", "b.c(c4)")
	})
}

func TestManyTransactionsPastAnotherProducersOpenOne(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(nil)
		s.exec("INSERT INTO a VALUES (0)")
		r := s.open(fromBeginning)
		r.expect("", "a.c(c0)")

		other := kafka.Client(s, kgo.TransactionalID(s.db.Name), kgo.TransactionTimeout(10*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		s.Must(other.BeginTransaction())
		for p := range int32(4) {
			s.Must(other.ProduceSync(s.Context(), &kgo.Record{Topic: s.topic("a"), Partition: p, Value: []byte("open")}).FirstErr())
		}
		s.exec(`DO $$ BEGIN FOR i IN 1..300 LOOP
			INSERT INTO a VALUES (i); INSERT INTO b SELECT i * 100 + g FROM generate_series(1, i % 20) g; DELETE FROM a WHERE id = i - 1; COMMIT;
		END LOOP; END $$`)
		for i := 1; i <= 300; i++ {
			want := []string{fmt.Sprintf("a.c(c%d)", i)}
			for g := 1; g <= i%20; g++ {
				want = append(want, fmt.Sprintf("b.c(c%d)", i*100+g))
			}
			r.expect(strings.Join(append(want, fmt.Sprintf("a.d(d%d -%[1]d)", i-1)), " "))
		}
	})
}

func TestDroppedAndReroutedRecords(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(map[string]string{
			"predicates":             "isB",
			"predicates.isB.type":    "org.apache.kafka.connect.transforms.predicates.TopicNameMatches",
			"predicates.isB.pattern": `.*\.b`,

			"transforms":                                     "flat,move",
			"transforms.flat.type":                           "io.debezium.transforms.ExtractNewRecordState",
			"transforms.flat.predicate":                      "isB",
			"transforms.flat.delete.tombstone.handling.mode": "drop",

			"transforms.move.type":        "org.apache.kafka.connect.transforms.RegexRouter",
			"transforms.move.regex":       `(.*)\.a`,
			"transforms.move.replacement": "$1.moved",
		})
		s.exec("INSERT INTO b VALUES (1), (2); INSERT INTO a VALUES (1)", "DELETE FROM b WHERE id = 1", "UPDATE b SET id = 3; DELETE FROM b; DELETE FROM a")
		s.open(fromBeginning).expect("", "b.c(1) b.c(2) a.c(c1)", "b.d()", "b.u(3) b.d() a.d(d1 -1)")
		s.open(trail.Config{Topics: []string{s.topic("moved")}, FromBeginning: true}).expect("", "a.c(c1)", "a.d(d1 -1)")
	})
}
