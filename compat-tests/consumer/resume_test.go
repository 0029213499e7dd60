package consumer

import (
	"fmt"
	"maps"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestBookmarksOutliveAKilledWorker(t *testing.T) {
	inBothModes(t, func(s *shop) {
		properties := workerProperties(s.mode)
		properties["session.timeout.ms"], properties["offset.flush.interval.ms"] = "6000", "600000"
		s.worker = testbed.StartWorker(s, testbed.WorkerOptions{Properties: properties})
		s.stream(nil)
		s.exec("INSERT INTO a VALUES (1)", "INSERT INTO b VALUES (2)", "INSERT INTO a VALUES (3)")
		live := s.open(fromBeginning)
		second := live.expect("", "a.c(c1)", "b.c(c2)")
		third := live.expect("a.c(c3)")

		s.worker.Kill(s)
		s.exec("INSERT INTO b VALUES (4)")
		s.worker.Start(s)
		fourth := live.expect("b.c(c4)")
		if fourth.NewEpoch {
			s.Error("a restart began a new epoch")
		}
		for from, rest := range map[*trail.Transaction][]string{second: {"a.c(c3)", "b.c(c4)"}, third: {"b.c(c4)"}, fourth: nil} {
			r := s.open(trail.Config{From: from.Bookmark, ToEnd: true})
			r.expect(rest...)
			r.expectEnd()
		}
	})
}

func TestAResetOfOffsetsIsANewEpoch(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(nil)
		s.exec("INSERT INTO a VALUES (1)")
		live := s.open(fromBeginning)
		before := live.expect("", "a.c(c1)")
		s.stop()
		s.worker.Do(s, "DELETE", s.route("/offsets"), nil)
		s.exec("INSERT INTO b VALUES (2)")
		s.resume()
		for _, r := range []reader{live, s.open(trail.Config{From: before.Bookmark})} {
			if tx := r.expect("a.r(r1) b.r(r2)"); !tx.Load || !tx.NewEpoch || tx.Epoch <= before.Epoch {
				s.Errorf("after epoch %d comes %+v", before.Epoch, tx)
			}
		}
		s.exec("INSERT INTO b VALUES (3)")
		if live.expect("b.c(c3)").NewEpoch {
			s.Error("the new epoch is announced twice")
		}
	})
}

func TestAnInterruptedSnapshotIsOneLoad(t *testing.T) {
	const rows = 3000 // more than one batch
	inBothModes(t, func(s *shop) {
		s.exec(fmt.Sprintf("INSERT INTO a SELECT generate_series(1, %d); INSERT INTO b VALUES (1)", rows))
		// The snapshot waits for this lock once it has read table a.
		gate := s.db.Connect(s)
		_, err := gate.Exec(s.Context(), "SELECT pg_advisory_lock(1)")
		s.Must(err)
		s.create(map[string]string{
			"snapshot.select.statement.overrides":          "public.b",
			"snapshot.select.statement.overrides.public.b": "SELECT b.* FROM b, pg_advisory_xact_lock_shared(1)",
		})
		r := s.open(fromBeginning)
		kafka.AwaitRecords(s, s.topic("a"), 1)
		s.db.Await(s, "SELECT count(*) > 0 FROM pg_locks l, pg_database d WHERE d.oid = database AND datname = current_database() AND locktype = 'advisory' AND NOT granted")
		s.stop()
		s.exec("DELETE FROM a WHERE id <= 100", "UPDATE a SET n = 1 WHERE id = 101", "UPDATE a SET n = 2 WHERE id = 101; INSERT INTO b VALUES (2)")
		s.Must(gate.Close(s.Context()))
		s.resume()

		tx, err := r.Next(r.ctx)
		s.Must(err)
		got, want, reads := map[string]int{}, map[string]int{"public.b 1": 0, "public.b 2": 0, "public.a 101": 2}, 0
		for id := 102; id <= rows; id++ {
			want[fmt.Sprint("public.a ", id)] = 0
		}
		for c, err := range tx.Changes(r.ctx) {
			s.Must(err)
			e, err := decode(c.Records[0])
			s.Must(err)
			if key := fmt.Sprint(c.Table, " ", e.Key.ID); c.Op == "d" {
				delete(got, key)
			} else if got[key] = e.After.N; c.Op == "r" {
				reads++
			}
		}
		if !tx.Load || !maps.Equal(got, want) || reads <= len(want) {
			s.Errorf("%+v has %d reads, and leaves %d rows, want %d", tx, reads, len(got), len(want))
		}
		s.exec("INSERT INTO b VALUES (3)")
		if next := r.expect("b.c(c3)"); next.Load || next.Epoch != tx.Epoch {
			s.Errorf("after the load comes %+v", next)
		}
	})
}
