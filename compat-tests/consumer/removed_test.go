package consumer

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

func TestRetention(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(nil)
		s.exec("INSERT INTO a VALUES (1)", "INSERT INTO b VALUES (2)")
		live := s.open(fromBeginning)
		first, second := live.expect("", "a.c(c1)"), live.expect("b.c(c2)")

		s.expire(s.topic("b"))
		s.open(trail.Config{From: first.Bookmark}).expectError(trail.ErrRemoved, "retention.ms")

		s.expire(format.TrailTopic(s.db.Name))
		s.open(trail.Config{From: first.Bookmark}).expectError(trail.ErrGap, "trail.retention.ms")
		s.open(trail.Config{From: second.Bookmark, ToEnd: true}).expectEnd()
		s.exec("INSERT INTO a VALUES (3)")
		live.expect("a.c(c3)")
		s.open(trail.Config{From: first.Bookmark}).expectError(trail.ErrGap, "trail.retention.ms")
		s.open(trail.Config{From: second.Bookmark}).expect("a.c(c3)")
		s.open(fromBeginning).expect("a.c(c3)")
	})
}

func TestCompaction(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(map[string]string{
			"topic.creation.default.partitions": "1", "topic.creation.default.cleanup.policy": "compact",
			"topic.creation.default.segment.ms": "1", "topic.creation.default.min.cleanable.dirty.ratio": "0",
		})
		s.exec("INSERT INTO a VALUES (0)", "INSERT INTO a VALUES (1)", "UPDATE a SET n = 1 WHERE id = 1")
		kafka.AwaitRecords(s, s.topic("a"), 2)
		producer := kafka.Client(s)
		testbed.Eventually(s, func() error {
			// The cleaner leaves the newest segment alone.
			s.Must(producer.ProduceSync(s.Context(), &kgo.Record{Topic: s.topic("a"), Key: []byte("filler"), Value: []byte("{}")}).FirstErr())
			for _, r := range kafka.Read(s, s.topic("a")) {
				if string(r.Key) == `{"id":1}` && strings.Contains(string(r.Value), `"op":"c"`) {
					return errors.New("the insert is still there")
				}
			}
			return nil
		})
		r := s.open(fromBeginning)
		r.expect("", "a.c(c0)")
		r.expectError(trail.ErrRemoved, "compaction has removed it")
		r.expect("a.u(u1)")
	})
}

func TestARecreatedTopicIsNotTakenForTheOldOne(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(map[string]string{"topic.creation.default.partitions": "1"})
		s.exec("INSERT INTO a VALUES (1)")
		s.open(fromBeginning).expect("", "a.c(c1)")
		s.stop()
		kafka.DeleteTopic(s, s.topic("a"))
		s.exec("INSERT INTO a VALUES (2)")
		s.resume()
		kafka.AwaitRecords(s, s.topic("a"), 1)

		r := s.open(fromBeginning)
		r.expect("")
		r.expectError(trail.ErrRemoved, "deleted and created again")
		r.expect("a.c(c2)")
	})
}
