package trail_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/spoorcdc/spoor/offsets/trail"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

var whole = trail.Config{FromBeginning: true, ToEnd: true}

// next returns the values of the next transaction, with spaces between.
func next(ctx context.Context, c *trail.Consumer) (*trail.Transaction, string, error) {
	tx, err := c.Next(ctx)
	if err != nil {
		return nil, "", err
	}
	var values []string
	for change, err := range tx.Changes(ctx) {
		if err != nil {
			return tx, "", err
		}
		for _, r := range change.Records {
			values = append(values, string(r.Value))
		}
	}
	return tx, strings.Join(values, " "), nil
}

func expect(t *testing.T, c *trail.Consumer, transactions ...string) (last *trail.Transaction) {
	t.Helper()
	for _, want := range transactions {
		tx, got, err := next(t.Context(), c)
		if got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		last = tx
	}
	return last
}

func expectError(t *testing.T, c *trail.Consumer, want error, text string) {
	t.Helper()
	if _, got, err := next(t.Context(), c); !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %q, %v; want %v with %q", got, err, want, text)
	}
}

func TestReadsAcrossBrokersOldAndNew(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"by id": kversion.Stable(), "by name": kversion.V2_7_0()} {
		t.Run(name, func(t *testing.T) {
			s := startSource(t, kfake.NumBrokers(3))
			for p := range int32(3) {
				check(s.cluster.MoveTopicPartition("a", p, p))
			}
			s.client.ForceMetadataRefresh()
			s.transact(record("b", 2, 1), record("a", 0, 2), record("a", 1, 3), record("b", 2, 4))
			s.produce(record("a", 1, "another producer's"))
			s.transact(record("a", 2, 5), record("a", 1, 6))
			c := s.open(t, trail.Config{FromBeginning: true, ToEnd: true, Client: []kgo.Opt{kgo.MaxVersions(versions)}})
			s.transact(record("a", 0, "after Open"))
			expect(t, c, "1 2 3 4")
			check(s.cluster.MoveTopicPartition("a", 2, 0))
			expect(t, c, "5 6")
			expectError(t, c, io.EOF, "")
		})
	}
}

func TestLastKeepsNearTheEndAndGivesOnlyWholeTransactions(t *testing.T) {
	s := startSource(t)
	s.transact(record("a", 0, 1))
	first := expect(t, s.open(t, whole), "1").Bookmark
	s.begin()
	begun := record("a", 0, 2)
	s.produce(begun)
	s.list(begun)
	s.flush()
	s.finish(record("a", 0, 3))
	s.transact(record("a", 0, 4), record("b", 0, 5))
	for _, c := range []struct {
		config  trail.Config
		skipped bool
		want    []string
	}{
		{trail.Config{Last: 100}, false, []string{"1", "2 3", "4 5"}},
		{trail.Config{Last: 3, From: first}, false, []string{"2 3", "4 5"}},
		{trail.Config{Last: 2, From: first}, true, []string{"4 5"}},
		{trail.Config{Last: 1, Topics: []string{"b"}}, true, []string{"5"}},
	} {
		c.config.ToEnd = true
		consumer := s.open(t, c.config)
		last := expect(t, consumer, c.want...)
		if consumer.Skipped() != c.skipped || int(last.Count) != len(strings.Fields(c.want[len(c.want)-1])) {
			t.Errorf("%+v: skipped is %t, and the count %d", c.config, consumer.Skipped(), last.Count)
		}
		expectError(t, consumer, io.EOF, "")
	}
}

func TestOpenAndAbortedTransactions(t *testing.T) {
	s, ctx := startSource(t), t.Context()
	other := s.newClient(kgo.TransactionalID("other"))
	defer other.Close()
	check(other.BeginTransaction())
	check(other.ProduceSync(ctx, record("a", 0, "never committed")).FirstErr())

	s.client = s.newClient(kgo.TransactionalID("worker"))
	defer s.admin.Close()
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryAbort, kgo.TryCommit} {
		before := s.writer.Position()
		check(s.client.BeginTransaction())
		s.transact(record("a", 0, i))
		check(s.client.EndTransaction(ctx, outcome))
		if outcome == kgo.TryAbort {
			s.writer = format.NewWriter(1, before)
		}
	}
	check(s.client.BeginTransaction())
	s.transact(record("a", 0, "still open"))

	c := s.open(t, whole)
	last := expect(t, c, "1", "4")
	expectError(t, c, io.EOF, "")

	s.expire(trailName, 0, 11) // up to the marker after the last entry read
	c = s.open(t, trail.Config{From: last.Bookmark, ToEnd: true})
	expectError(t, c, io.EOF, "")
}

func TestSubsetAndItsBookmarks(t *testing.T) {
	s := startSource(t)
	s.transact(record("a", 0, 1), record("b", 0, 2))
	s.openEpoch(2)
	s.transact(record("a", 0, 3))
	s.expire("a", 0, -1)
	c := s.open(t, trail.Config{Topics: []string{"b"}, FromBeginning: true, ToEnd: true})
	if tx := expect(t, c, "2"); tx.NewEpoch || tx.Bookmark != c.Bookmark() {
		t.Errorf("the first transaction is %+v, and the consumer is at %s", tx, c.Bookmark())
	}
	expectError(t, c, io.EOF, "")

	s.expire(trailName, 0, -1)
	s.transact(record("b", 0, 4))
	if tx := expect(t, s.open(t, trail.Config{Topics: []string{"b"}, From: c.Bookmark()}), "4"); !tx.NewEpoch || tx.Epoch != 2 {
		t.Errorf("the new epoch was lost with the transaction that was passed over: %+v", tx)
	}
}

func TestChangesMayBeSkippedAbandonedAndRepeated(t *testing.T) {
	s := startSource(t)
	for i := range 3 {
		s.transact(record("a", 0, 2*i), record("a", 0, 2*i+1))
	}
	c := s.open(t, whole)
	skipped, abandoned := must(c.Next(t.Context())), must(c.Next(t.Context()))
	first := func(tx *trail.Transaction) string {
		for change, err := range tx.Changes(t.Context()) {
			return string(must(change, err).Records[0].Value)
		}
		return ""
	}
	got := first(abandoned)
	expect(t, c, "4 5")
	if got += first(abandoned) + first(skipped); got != "220" {
		t.Errorf("the first changes are %s", got)
	}
}

func TestFromTheEndPassesOverATransactionUnderWay(t *testing.T) {
	s := startSource(t)
	early := record("a", 0, 1)
	s.produce(early)
	s.begin()
	s.list(early)
	s.flush()
	c := s.open(t, trail.Config{})
	s.finish(record("a", 0, 2))
	s.transact(record("a", 0, 3))
	expect(t, c, "3")
}

func TestWhatIsGoneIsAnError(t *testing.T) {
	for name, test := range map[string]struct {
		remove func(*source)
		want   error
		text   string
	}{
		"record expired":  {func(s *source) { s.expire("a", 0, 2) }, trail.ErrRemoved, "topic a, partition 0, offset 1: retention"},
		"topic deleted":   {func(s *source) { must(s.admin.DeleteTopic(t.Context(), "a")) }, trail.ErrRemoved, "has been deleted;"},
		"topic recreated": {func(s *source) { s.recreate("a", 3); s.produce(record("a", 0, "impostor"), record("a", 0, "impostor")) }, trail.ErrRemoved, "created again"},
		"record compacted": {func(s *source) {
			must(s.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, "a"))
			s.cluster.Compact()
		}, trail.ErrRemoved, "offset 1: compaction"},
		"entry expired":   {func(s *source) { s.expire(trailName, 0, 3) }, trail.ErrGap, "trail.retention.ms"},
		"trail expired":   {func(s *source) { s.expire(trailName, 0, -1) }, trail.ErrGap, "trail.retention.ms"},
		"trail recreated": {func(s *source) { s.recreate(trailName, 1); s.openEpoch(2) }, trail.ErrGap, "created again"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSource(t)
			s.produce(&kgo.Record{Topic: "a", Key: []byte("the only one of its key"), Value: []byte("0")})
			s.transact(record("b", 0, 1))
			c := s.open(t, trail.Config{FromBeginning: true})
			c.Distrust()
			expect(t, c, "1")
			for i := range 3 {
				s.transact(record("a", 0, i))
			}
			test.remove(s)
			expectError(t, c, test.want, test.text)
		})
	}
}

func TestARecordBeyondThePartitionsEndIsNoHang(t *testing.T) {
	s := startSource(t)
	for _, offset := range []int64{0, 5} {
		s.begin()
		s.list(&kgo.Record{Topic: "a", Offset: offset})
		s.finish()
	}
	c := s.open(t, whole)
	c.Distrust()
	expectError(t, c, trail.ErrRemoved, "offset 0: the partition ends before it")
	expectError(t, c, trail.ErrRemoved, "offset 5: the partition ends before it")
}

func TestOpenRefuses(t *testing.T) {
	s, other := startSource(t), startSource(t)
	other.transact(record("a", 0, 1))
	foreign := expect(t, other.open(t, whole), "1").Bookmark
	for text, config := range map[string]trail.Config{
		"topic.prefix":                {},
		"bookmark is damaged":         {Source: "shop", From: foreign[1:]},
		"bookmark is from another":    {Source: "shop", From: foreign},
		"it was deleted":              {Source: "shoq", From: foreign},
		"shoq: the topic does not ex": {Source: "shoq", FromBeginning: true, ToEnd: true},
	} {
		config.Client = s.brokers()
		if _, err := trail.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	gone := newSource()
	config := trail.Config{Source: "shop", Client: gone.brokers()}
	gone.close()
	if _, err := trail.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "reach the brokers") {
		t.Errorf("with no broker: %v", err)
	}
}

func TestATopicThatIsNoTrail(t *testing.T) {
	s := startSource(t)
	s.produce(record("a", 0, "{}"))
	expectError(t, s.open(t, trail.Config{Topic: "a", FromBeginning: true}), format.ErrMalformed, "read a: offset 0")
}

// onLog calls itself for each line of a log.
type onLog func()

func (f onLog) Write(line []byte) (int, error) {
	f()
	return len(line), nil
}

func TestWaitsForTheTrailAndSaysSo(t *testing.T) {
	s := newSource()
	defer s.close()
	ctx, cancel := context.WithCancel(t.Context())
	c := s.open(t, trail.Config{Logger: slog.New(slog.NewTextHandler(onLog(cancel), nil))})
	if _, err := c.Next(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "does not exist") {
		t.Fatal(err)
	}
	s.create("a", 1)
	s.openEpoch(1)
	s.transact(record("a", 0, 1))
	expect(t, c, "1")
}

func TestOutlastsBrokenConnectionsAndAnInterruptedNext(t *testing.T) {
	s := startSource(t)
	early := record("a", 0, 1)
	s.produce(early)
	s.begin()
	s.list(early)
	s.flush()
	c := s.open(t, trail.Config{FromBeginning: true})

	// Only every third fetch gets through. The second of those finds nothing new.
	ctx, cancel := context.WithCancel(t.Context())
	var fetches atomic.Int32
	s.cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.KeepControl()
		n := fetches.Add(1)
		if n == 6 {
			cancel()
		}
		return nil, io.EOF, n%3 != 0
	})
	if _, err := c.Next(ctx); !errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	s.finish(record("b", 1, 2))
	expect(t, c, "1 2")
	c.Close()
	expectError(t, c, kgo.ErrClientClosed, "")
}

func TestARefusalIsNotWaitedOut(t *testing.T) {
	s := startSource(t)
	s.transact(record("a", 0, 1))
	c := s.open(t, whole)
	tx := must(c.Next(t.Context()))
	s.cluster.ControlKey(int16(kmsg.Metadata), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.MetadataResponse)
		resp.Topics = []kmsg.MetadataResponseTopic{{Topic: new("a"), ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return resp, nil, true
	})
	var err error
	for _, err = range tx.Changes(t.Context()) {
		t.Log(err)
	}
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v", err)
	}
}
