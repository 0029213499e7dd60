package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A limit is franz-go sending records from memory to one partition, which no worker is likely to beat.
type limit struct {
	name  string
	codec kgo.CompressionCodec
}

func (l limit) String() string { return l.name }

var limits = []limit{{"limit with lz4", kgo.Lz4Compression()}, {"limit uncompressed", kgo.NoCompression()}}

// limits sends the specimens over and over, for half of the workload's events a run.
func (b *bench) limits(t testbed.T, w workload, specimens []kgo.Record) map[string][]result {
	ctx, topic, events := context.Background(), testbed.UniqueName("limit"), w.events(w.rows)/2+1
	_, err := b.admin.CreateTopic(ctx, 1, 1, nil, topic)
	must(t, err, "create topic "+topic)
	m := meter{worker: process(os.Getpid()), broker: process(b.kafka.Brokers[0].PID()), topics: []string{topic}, admin: b.admin}
	results := alternate(b, t, w, limits, nil, func(l limit) result {
		producer, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.BootstrapServers()), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(l.codec))
		must(t, err, "make a producer")
		defer producer.Close()
		send := func(records int64) {
			var first kgo.FirstErrPromise
			for i := range records {
				r := specimens[i%int64(len(specimens))]
				producer.Produce(ctx, &r, first.Promise())
			}
			must(t, producer.Flush(ctx), "send from memory")
			must(t, first.Err(), "send from memory")
		}
		send(1) // to connect
		from := m.sample(t)
		send(events)
		to := m.sample(t)
		return window{from, to}.result(to.sum - from.sum)
	})
	_, err = b.admin.DeleteTopic(ctx, topic)
	must(t, err, "delete topic "+topic)
	return results
}

// reportShares gives rates as shares of the limits, for the arms whose records are like those of the model.
func reportShares(out io.Writer, results map[string][]result, model string, reached map[string][]result) {
	table := newTable(out)
	defer table.flush()
	headings, rates := []string{"share of"}, []string{"events/s"}
	for _, l := range limits {
		headings, rates = append(headings, l.name), append(rates, spread(reached[l.name], "%.0f", rateColumn.of))
	}
	table.row(headings...)
	table.row(rates...)
	for _, name := range slices.Sorted(maps.Keys(results)) {
		if !alike(results[name], results[model]) {
			continue
		}
		cells := []string{name}
		for _, l := range limits {
			cells = append(cells, fmt.Sprintf("%.0f%%", 100*rateColumn.advantage(results[name], reached[l.name])))
		}
		table.row(cells...)
	}
}
