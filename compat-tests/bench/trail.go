package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// trail measures what the trail adds to the bytes that the broker stores, and
// how fast the consistent consumer reads through it. Debezium has neither.
func (b *bench) trail(t testbed.T, w workload) {
	db := b.newPostgres(t, w.layout)
	contenders := b.start(t, w, db, b.armsAmong(spoorArm, spoorOnceArm))
	for _, c := range contenders {
		c.partitions, c.tuning = 12, settings{"producer.override.compression.type": "lz4"}
		b.createTopics(t, c)
		b.createConnectors(t, c)
		db.AwaitStreaming(t, c.connectors[0])
		c.stop(t)
	}
	rows := w.backlog(1, w.rows)
	db.load(t, rows)
	awaitDelivery := db.markEnd(t)

	fmt.Printf("\n%s: %s; %d rows; median (least-most)\n", w.name, w.description, w.rows)
	for _, c := range contenders {
		c.resume(t)
		awaitDelivery(c.connectors[0])
		c.stop(t)
		var rates []float64
		for range b.runs {
			rates = append(rates, b.consume(t, c, rows))
		}
		table := b.stored(t, c.topic())
		added := b.stored(t, format.TrailTopic(c.connectors[0])) + b.stored(t, format.StateTopic(c.connectors[0]))
		fmt.Printf("%-13s %.1f bytes a row, and %.2f in the trail: %.2f%% more; the consumer reads %s changes/s\n",
			c.name, table/float64(w.rows), added/float64(w.rows), 100*added/table, spread(rates, "%.0f", func(r float64) float64 { return r }))
	}
	b.dismiss(t, contenders)
}

// consume checks what the consumer yields, and returns its rate.
func (b *bench) consume(t testbed.T, c *contender, rows backlog) float64 {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	check, began := newChecker(rows, c.topics(), true), time.Now()
	consumer, err := trail.Open(ctx, trail.Config{Source: c.connectors[0], Client: []kgo.Opt{kgo.SeedBrokers(b.kafka.BootstrapServers())}, FromBeginning: true, ToEnd: true})
	must(t, err, "open the trail")
	defer consumer.Close()
	for {
		tx, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			must(t, check.verdict(), "check the consumer's output")
			return float64(rows.rows) / time.Since(began).Seconds()
		}
		must(t, err, "follow the trail")
		for change, err := range tx.Changes(ctx) {
			must(t, err, "read a change")
			for _, r := range change.Records {
				check.visit(r)
			}
		}
	}
}

// stored is the size of a topic's segments.
func (b *bench) stored(t testbed.T, topic string) (bytes float64) {
	dirs, err := b.admin.DescribeAllLogDirs(context.Background(), nil)
	must(t, err, "measure topic "+topic)
	dirs.Each(func(dir kadm.DescribedLogDir) {
		for _, p := range dir.Topics[topic] {
			bytes += float64(p.Size)
		}
	})
	if bytes == 0 {
		t.Fatalf("topic %s is empty", topic)
	}
	return bytes
}
