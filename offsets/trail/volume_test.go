package trail_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// A load is transactions of equal size in a topic of their own. A record's key is
// its number.
type load struct {
	partitions, transactions, changes, bytes int
	// random makes the values incompressible.
	random bool
}

func (l load) value(n int) []byte {
	value := bytes.Repeat(fmt.Appendf(nil, `"column":%d,`, n), l.bytes/10+1)[:l.bytes]
	if l.random {
		_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(value) // it never fails
	}
	return value
}

func (l load) publish(s *source) {
	s.create("load", int32(l.partitions))
	total, random := l.transactions*l.changes, rand.New(rand.NewPCG(1, 2))
	for n := 0; n < total; s.flush() {
		records := make([]*kgo.Record, min(5000, total-n))
		for i := range records {
			records[i] = &kgo.Record{Topic: "load", Partition: random.Int32N(int32(l.partitions)), Key: fmt.Append(nil, n+i), Value: l.value(n + i)}
			records[i].Headers = []kgo.RecordHeader{{Key: "n", Value: records[i].Key}}
		}
		s.produce(records...)
		for _, r := range records {
			if n%l.changes == 0 {
				s.begin()
			}
			if s.list(r); (n+1)%l.changes == 0 {
				s.writer.Close()
			}
			n++
		}
	}
}

func drain(t testing.TB, c *trail.Consumer, visit func(*kgo.Record)) (transactions int) {
	for ; ; transactions++ {
		tx, err := c.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return transactions
		}
		for change, err := range must(tx, err).Changes(t.Context()) {
			visit(must(change, err).Records[0])
		}
	}
}

func TestVolumeTakesBoundedMemoryAndFewRoundTrips(t *testing.T) {
	const limit = 1 << 20
	for name, test := range map[string]struct {
		load
		listing     int64
		mostFetches int32
	}{
		"one-row transactions":     {load{12, 6000, 1, 50, false}, 1 << 30, 30},
		"a listing read twice":     {load{12, 2, 6000, 50, false}, 0, 60},
		"more batches than fit":    {load{100, 1, 2000, 1500, false}, 1 << 30, 200},
		"records of 900 kB":        {load{200, 2, 6, 900_000, true}, 1 << 30, 20},
		"900 kB that shrink a lot": {load{200, 2, 6, 900_000, false}, 1 << 30, 20},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSource(t)
			test.publish(s)
			var fetches atomic.Int32
			s.cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
				fetches.Add(1)
				return nil, nil, false
			})
			c := s.open(t, whole)
			c.Confine(test.listing, limit)
			n := 0
			transactions := drain(t, c, func(r *kgo.Record) {
				if key := fmt.Sprint(n); string(r.Key) != key || string(r.Headers[0].Value) != key || !bytes.Equal(r.Value, test.value(n)) || c.Held() > limit {
					t.Fatalf("record %d has key %s or a wrong value, and %d bytes are held", n, r.Key, c.Held())
				}
				n++
			})
			if transactions != test.transactions || n != test.transactions*test.changes || fetches.Load() > test.mostFetches || c.Held() != 0 {
				t.Errorf("%d transactions of %d records took %d fetches, and left %d bytes", transactions, n, fetches.Load(), c.Held())
			}
			t.Logf("%d fetches", fetches.Load())
		})
	}
}

func BenchmarkBacklog(b *testing.B) {
	for name, l := range map[string]load{"one-row": {12, 300_000, 1, 600, false}, "bulk": {12, 300, 1000, 600, false}} {
		b.Run(name, func(b *testing.B) {
			s := startSource(b)
			s.client = s.newClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()))
			defer s.admin.Close()
			l.publish(s)
			changes := 0
			for b.Loop() {
				c := s.open(b, whole)
				drain(b, c, func(*kgo.Record) { changes++ })
				c.Close()
			}
			b.ReportMetric(float64(changes)/b.Elapsed().Seconds(), "changes/s")
		})
	}
}
