package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// specimenBytes is how much of a run's records is kept, to measure the limit with.
const specimenBytes = 16 << 20

// An inspector reads the committed records of one run, and checks and counts them.
type inspector struct {
	of       *contender
	consumer *kgo.Client
	window   window
	// checks has the checker of each topic, which those of a connector share, unless checking is off.
	checks map[string]*checker
	// next is the offset to come in each topic.
	next map[string]int64

	// Of the records, timed were in the window and late after it. Their bytes are before compression.
	records, timed, late, bytes int64
}

func (b *bench) newInspector(t testbed.T, c *contender, rows backlog, start sample, timed window) *inspector {
	in := &inspector{of: c, window: timed, checks: map[string]*checker{}, next: maps.Clone(start.offsets)}
	from := map[string]map[int32]kgo.Offset{}
	for topic, offset := range start.offsets {
		from[topic] = map[int32]kgo.Offset{0: kgo.NewOffset().At(offset)}
	}
	if b.check {
		for topics := range slices.Chunk(c.topics(), max(rows.tables, 1)) {
			check := newChecker(rows, topics, !c.work.snapshot)
			for _, topic := range topics {
				in.checks[topic] = check
			}
		}
	}
	var err error
	in.consumer, err = kgo.NewClient(kgo.SeedBrokers(b.kafka.BootstrapServers()), kgo.ConsumePartitions(from),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	must(t, err, "make a consumer")
	c.specimens = nil
	return in
}

func (in *inspector) close() { in.consumer.Close() }

func (in *inspector) awaitRecords(t testbed.T, records int64) {
	for in.records < records {
		in.poll(t)
	}
}

// finish reads on to the end, where any surplus would be, and gives the verdict.
func (in *inspector) finish(t testbed.T, end sample) {
	for topic, offset := range end.offsets {
		for in.next[topic] < offset {
			in.poll(t)
		}
	}
	for _, check := range in.checks {
		must(t, check.verdict(), in.of.name+" gave wrong output")
	}
}

func (in *inspector) poll(t testbed.T) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	fetches := in.consumer.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		t.Fatalf("read on after %d records of %s: %v", in.records, in.of.name, err)
	}
	for r := range fetches.RecordsAll() {
		if in.next[r.Topic] = r.Offset + 1; r.Attrs.IsControl() {
			continue
		}
		in.count(r)
		if check := in.checks[r.Topic]; check != nil {
			if in.of.asJSON != nil {
				in.of.asJSON(r)
			}
			check.visit(r)
		}
	}
}

func (in *inspector) count(r *kgo.Record) {
	in.records++
	switch {
	case r.Offset >= in.window.to.offsets[r.Topic]:
		in.late++
	case r.Offset >= in.window.from.offsets[r.Topic]:
		in.timed++
	}
	in.bytes += int64(len(r.Key) + len(r.Value))
	for _, h := range r.Headers {
		in.bytes += int64(len(h.Key) + len(h.Value))
	}
	if in.bytes < specimenBytes {
		in.of.specimens = append(in.of.specimens, kgo.Record{Key: r.Key, Value: r.Value, Headers: r.Headers})
	}
}
