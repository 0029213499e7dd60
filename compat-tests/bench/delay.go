package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// percentiles are those of one run, in milliseconds.
type percentiles struct{ p50, p99 float64 }

// delay writes one row a millisecond, and times each from the moment that its
// commit is sent until a consumer has it. The first sixth of a run does not count.
func (b *bench) delay(t testbed.T, w workload) {
	db := b.newPostgres(t)
	contenders := b.start(t, db, b.arms)
	for _, c := range contenders {
		c.tuning = merged(c.tuning, c.forDelay)
	}
	b.takePositions(t, db, contenders)

	results := map[string][]percentiles{}
	rows := backlog{first: 1, rows: w.rows}
	for round := range b.runs + 1 {
		for _, c := range contenders {
			p := b.timeRows(t, c, db, rows)
			t.Logf("%s, run %d: %-13s median %.1f ms, 99th percentile %.1f ms", w.name, round, c.name, p.p50, p.p99)
			if rows.first += rows.rows; round > 0 {
				results[c.name] = append(results[c.name], p)
			}
		}
		slices.Reverse(contenders)
	}
	dismiss(t, contenders)

	fmt.Printf("\n%s: %s; median (least-most)\n", w.name, w.description)
	p50, p99 := func(p percentiles) float64 { return p.p50 }, func(p percentiles) float64 { return p.p99 }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "\tmedian ms\t99th percentile ms")
	for _, a := range b.arms {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", a.name, spread(results[a.name], "%.1f", p50), spread(results[a.name], "%.1f", p99))
	}
	for _, pair := range [][2]string{{spoorArm, debeziumArm}, {spoorOnceArm, debeziumOnceArm}} {
		if ours, theirs := results[pair[0]], results[pair[1]]; ours != nil && theirs != nil {
			_, _ = fmt.Fprintf(table, "%s to %s\t%.2fx\t%.2fx\n", pair[0], pair[1], median(ours, p50)/median(theirs, p50), median(ours, p99)/median(theirs, p99))
		}
	}
	_ = table.Flush()
}

func (b *bench) timeRows(t testbed.T, c *contender, db postgresDatabase, rows backlog) percentiles {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.BootstrapServers()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.topic(): {0: kgo.NewOffset().At(endOffset(t, b.admin, c.topic()))}}))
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
	c.worker.Do(t, http.MethodPut, "/connectors/"+c.connector+"/resume", nil)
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
