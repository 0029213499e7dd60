package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/envelope"
)

// flightBudget bounds the encoded records that wait for Kafka, give or take one
// flight.
const flightBudget = 2 << 20

// A delivery encodes and produces the batches of one attempt, and settles them
// in the order in which they were sent. All but watch runs on one goroutine.
type delivery struct {
	p      *Pipeline
	out    *output
	book   *ledger
	chain  *chain
	client *kgo.Client
	topics *topics
	policy errorPolicy

	flying     []*flight // oldest first
	flyingSize int
	oldest     atomic.Pointer[waiting] // what watch knows of flying[0]

	landed     []landing // of the batch that is being settled
	windowUsed int
	cuts       bool // oversize records
	cutLogged  time.Time

	transactions *exactlyOnce // nil at least once
	processing   *processing  // nil with no processor
	proxy        *proxied     // nil with no REST proxy
}

type waiting struct {
	since time.Time
	topic string
}

func newDelivery(p *Pipeline, client *kgo.Client, out *output, book *ledger) *delivery {
	d := &delivery{p: p, out: out, book: book, client: client, chain: newChain(p.opts), topics: newTopics(p, client), policy: newErrorPolicy(p)}
	if d.cuts = oversizeMode.Get(p.opts.Config) == "truncate"; p.opts.TransactionalID != "" {
		d.transactions = newExactlyOnce(d)
	}
	return d
}

// run returns nil when the queue is closed and all that it held is settled.
func (d *delivery) run(ctx context.Context) (err error) {
	var due <-chan time.Time
	var flushed chan struct{}
	if d.transactions != nil {
		due, flushed = d.transactions.timer.C, d.book.wake
		defer d.book.end()
		defer func() { err = d.transactions.finish(ctx, err) }()
	} else {
		defer d.book.close()
	}
	watching, stopWatching := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() { defer close(watched); d.watch(watching) }()
	defer func() { stopWatching(); <-watched }()

	for queue := d.out.queue; queue != nil || len(d.flying) > 0; {
		var landed chan struct{}
		if len(d.flying) > 0 {
			landed = d.flying[0].landed
		}
		select {
		case b, ok := <-queue:
			if !ok {
				queue = nil
				continue
			}
			err = d.send(ctx, b)
		case <-landed:
			err = d.settle(ctx)
		case <-due:
		case <-flushed:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil && d.transactions != nil {
			err = d.transactions.commitIfDue(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) send(ctx context.Context, b parcel) error {
	if b.first {
		if err := b.trail.open(ctx, d.topics, b.Afresh); err != nil {
			return err
		}
	}
	if d.transactions != nil {
		if err := d.transactions.include(ctx, b); err != nil {
			return err
		}
	}
	// Once encoded, the records are good only for saying which one Kafka has refused.
	// For a small one that ends the task, its table and its key are enough.
	mayShed := len(b.Changes) > 0 && !d.policy.skips()
	for next, last := 0, false; !last; {
		if err := d.settleDownTo(ctx, flightBudget); err != nil {
			return err
		}
		f, end, err := d.fill(ctx, b, next)
		if err != nil {
			// What went before is sound, and need not be sent twice.
			grace, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_ = d.settleDownTo(grace, -1) // err is the one that matters
			return err
		}
		next, last = end, end == len(b.Records)
		f.last, mayShed = last, mayShed && !f.needsSource
		if last && mayShed {
			b.shed()
		}
		if last {
			d.out.encoded(b)
		}
		if err := d.launch(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// fill makes a flight of the records of b from next up to end.
func (d *delivery) fill(ctx context.Context, b parcel, next int) (f *flight, end int, err error) {
	if next == 0 && b.ahead != nil {
		f = <-b.ahead
		f.setOut(time.Now())
		for ; next < len(f.records) && err == nil; next++ {
			err = d.admit(ctx, f, &f.records[next], f.topics[next])
		}
	} else {
		f = newFlight(b)
	}
	encode := d.encode
	if d.processing != nil {
		encode = d.process
	}
	for ; next < len(b.Records) && f.size() < fullFlight && err == nil; next++ {
		err = encode(ctx, f, next, &b.Records[next])
	}
	return f, next, err
}

func (d *delivery) encode(ctx context.Context, f *flight, index int, rec *envelope.Record) error {
	enc, err := d.chain.addRecord(ctx, f, index, rec)
	if err != nil {
		again := func() (*encoding, error) { return d.chain.addRecord(ctx, f, index, rec) }
		if enc, err = d.policy.outwait(d.out.reading, err, again); err != nil {
			enc, err = d.policy.retry(ctx, err, again)
		}
		if err != nil {
			return d.policy.judge(ctx, f, index, nil, err)
		}
	}
	if enc == nil {
		d.p.counts.filtered.Add(1)
		return nil
	}
	added := &f.records[len(f.records)-1]
	if enc.topic == nil {
		if d.out.IsWorkers(added.Topic) || f.batch.trail.owns(added.Topic) {
			return fmt.Errorf("%s would go to topic %s, which is the worker's own; correct the rule, the transform or the setting that sends it there", f.describe(index), added.Topic)
		}
		if enc.topic, err = d.topics.open(ctx, added.Topic, rec.Shape.OnePartition && added.Key == nil); err != nil {
			return err
		}
		d.out.forerunners.learn(rec.Shape, enc)
	}
	if err := d.admit(ctx, f, added, enc.topic); err != nil {
		return err
	}
	if f.topics = append(f.topics, enc.topic); d.cuts {
		return d.fit(ctx, f, rec, enc.topic)
	}
	return nil
}

// admit sees to it that a record's topic and partition are there.
func (d *delivery) admit(ctx context.Context, f *flight, r *kgo.Record, to *topic) error {
	if r.Partition > to.lastPartition {
		if err := d.topics.checkPartition(ctx, to, r.Partition); err != nil {
			return err
		}
	}
	d.topics.touch(to, f.began)
	return nil
}

func (d *delivery) launch(ctx context.Context, f *flight) error {
	if d.proxy != nil {
		return d.proxy.deliver(ctx, f)
	}
	// The client goes on after a rejection, so f would overtake those records while
	// an earlier flight waits for a broker.
	if slices.ContainsFunc(d.flying, func(f *flight) bool { return f.troubled.Load() }) {
		if err := d.settleDownTo(ctx, -1); err != nil {
			return err
		}
	}
	d.flying = append(d.flying, f)
	d.flyingSize += f.size()
	if len(d.flying) == 1 {
		d.publishOldest()
	}
	f.unanswered.Store(int32(len(f.records)) + 1)
	for i := range f.records {
		r := &f.records[i]
		if d.p.window > 0 {
			if err := d.fitWindow(ctx, recordSize(r)); err != nil {
				return err
			}
		}
		d.client.Produce(ctx, r, f.onAnswer)
	}
	f.countDown()
	return nil
}

// settleDownTo waits for the oldest flights until the rest take at most size
// bytes.
func (d *delivery) settleDownTo(ctx context.Context, size int) error {
	for len(d.flying) > 0 && d.flyingSize > size {
		select {
		case <-d.flying[0].landed:
			if err := d.settle(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// settle ends the oldest flight, which has landed. It is the only way to a
// checkpoint, so an offset never passes a record that Kafka does not have,
// however many later ones it has acknowledged.
func (d *delivery) settle(ctx context.Context) error {
	if d.flying[0].rejected != nil {
		return d.recover(ctx)
	}
	return d.retire(ctx, len(d.flying[0].records), d.flying[0].bytes)
}

func (d *delivery) retire(ctx context.Context, written, bytes int) (err error) {
	f := d.flying[0]
	d.flying = slices.Delete(d.flying, 0, 1)
	d.flyingSize -= f.size()
	d.publishOldest()
	d.p.counts.written.Add(int64(written))
	d.p.counts.bytes.Add(int64(bytes))
	now := time.Now()
	d.p.counts.flow.land(now, written, f.last)
	d.p.counts.census.add(f, now)
	if f.batch.trail.isOn() {
		if d.landed, err = f.appendLandings(d.landed); err != nil {
			return err
		}
	}
	if f.last {
		if err = d.book.reach(ctx, f.batch, d.landed); err == nil && d.transactions != nil {
			err = d.transactions.produceFullEntries(ctx, f.batch.trail)
		}
		d.landed = d.landed[:0]
		d.out.release(f.batch)
	}
	f.recycle()
	return err
}

func (d *delivery) publishOldest() {
	if len(d.flying) == 0 || len(d.flying[0].records) == 0 {
		d.oldest.Store(nil)
		return
	}
	f := d.flying[0]
	d.oldest.Store(&waiting{since: time.Now(), topic: f.records[0].Topic})
}

// watch keeps the status true while Kafka is silent, when the
// delivery itself may be blocked inside the client.
func (d *delivery) watch(ctx context.Context) {
	for stalled := false; sleep(ctx, time.Second) == nil; {
		w := d.oldest.Load()
		switch {
		case w != nil && time.Since(w.since) >= patience:
			stalled = true
			d.p.waits.set(onKafka, errors.New("Kafka does not acknowledge records, such as those for topic "+w.topic+
				"; check that the brokers are up and its partitions have enough in-sync replicas"))
		case stalled:
			stalled = false
			d.p.waits.set(onKafka, nil)
		}
	}
}
