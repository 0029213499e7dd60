package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// percentiles are those of one run, in milliseconds.
type percentiles struct{ p50, p99 float64 }

func (p percentiles) String() string {
	return fmt.Sprintf("median %.1f ms, 99th percentile %.1f ms", p.p50, p.p99)
}

// delayTargets are the shares of Debezium's delay that an arm must stay below. A zero asks for nothing.
var delayTargets = map[string]percentiles{spoorArm: {p50: 1, p99: 1}, spoorOnceArm: {p99: 0.2}}

// delay writes one row a millisecond, and times each from the moment that its
// commit is sent until a consumer has it. The first sixth of a run does not count.
func (b *bench) delay(t testbed.T, w workload) {
	db := b.newPostgres(t, w.layout)
	contenders := b.start(t, w, db, b.arms)
	for _, c := range contenders {
		c.tuning = merged(c.tuning, c.forDelay)
	}
	b.takePositions(t, db, contenders)

	rows := w.backlog(1-w.rows, w.rows)
	results := alternate(b, t, w, contenders, nil, func(c *contender) percentiles {
		rows.first += rows.rows
		return b.timeRows(t, c, db, rows)
	})
	b.dismiss(t, contenders)

	fmt.Printf("\n%s: %s; median (least-most)\n", w.name, w.description)
	p50, p99 := func(p percentiles) float64 { return p.p50 }, func(p percentiles) float64 { return p.p99 }
	table := newTable(os.Stdout)
	defer table.flush()
	table.row("", "median ms", "99th percentile ms")
	for _, a := range b.arms {
		table.row(a.name, spread(results[a.name], "%.1f", p50), spread(results[a.name], "%.1f", p99))
	}
	for _, p := range pairsIn(results) {
		ours, theirs, target := results[p.ours], results[p.theirs], delayTargets[p.ours]
		table.row(p.String(), shareOf(ours, theirs, p50, target.p50), shareOf(ours, theirs, p99, target.p99))
	}
}

func (b *bench) timeRows(t testbed.T, c *contender, db postgresDatabase, rows backlog) percentiles {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.BootstrapServers()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.topic(): {0: kgo.NewOffset().At(endOffsets(t, b.admin, c.topic())[c.topic()])}}))
	must(t, err, "make a consumer")
	defer consumer.Close()
	arrived := make([]time.Time, rows.rows)
	// collect takes records until the one with an id.
	collect := func(last int64) error {
		for id := int64(0); id != last; {
			fetches := consumer.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			now := time.Now()
			for r := range fetches.RecordsAll() {
				if id, _ = strconv.ParseInt(string(bytes.Trim(r.Key, rowOpening+"}")), 10, 64); id >= rows.first {
					arrived[id-rows.first] = now
				}
			}
		}
		return nil
	}
	conn := db.Connect(t)
	defer conn.Close(ctx)
	insert := func(id int64) {
		_, err := conn.Exec(ctx, "CALL load($1, $1, 1)", id)
		must(t, err, "write a row")
	}

	// It first works off what was written for the other arms.
	c.resume(t)
	insert(-rows.first)
	must(t, collect(-rows.first), "wait for "+c.name)

	done := make(chan error, 1)
	go func() { done <- collect(rows.first + rows.rows - 1) }()
	sent, began := make([]time.Time, rows.rows), time.Now()
	for i := range rows.rows {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
		sent[i] = time.Now()
		insert(rows.first + i)
	}
	must(t, <-done, "read the rows of "+c.name)
	c.stop(t)

	var delays []float64
	for i := rows.rows / 6; i < rows.rows; i++ {
		if arrived[i].IsZero() {
			t.Fatalf("%s left row %d out", c.name, rows.first+i)
		}
		delays = append(delays, arrived[i].Sub(sent[i]).Seconds()*1000)
	}
	slices.Sort(delays)
	return percentiles{delays[len(delays)/2], delays[len(delays)*99/100]}
}
