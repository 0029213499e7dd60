package trail

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// trailFetch is the most bytes to ask of the trail at once.
	trailFetch = 1 << 20
	// trailWait is how long a broker may hold a fetch while the trail is quiet.
	trailWait = 2 * time.Second
)

// A trailTopic is the topic of a trail.
type trailTopic struct {
	cluster *cluster
	name    string
	// tag is that of the first topic seen under the name, once seen is set.
	tag  tag
	seen bool
}

func (t *trailTopic) partition() partition { return partition{t.name, t.tag, 0} }

// find fails with errNoTopic if the topic has never been seen, and is still not there.
func (t *trailTopic) find(ctx context.Context) error {
	if t.seen {
		return nil
	}
	r, err := t.cluster.route(ctx, t.partition())
	t.tag, t.seen = r.tag(), err == nil
	return err
}

// end returns the offset before which every entry is committed or aborted.
func (t *trailTopic) end(ctx context.Context) (end int64, exists bool, err error) {
	err = t.cluster.persist(ctx, t.name, func() error {
		if err := t.find(ctx); errors.Is(err, errNoTopic) {
			return nil
		} else if err != nil {
			return err
		}
		end, err = t.cluster.offset(ctx, t.partition(), latest)
		return t.explain(err)
	})
	return end, t.seen, err
}

func (t *trailTopic) explain(err error) error {
	switch {
	case errors.Is(err, errNoTopic):
		return suspected{gapError("its topic has been deleted")}
	case errors.Is(err, errOtherTopic):
		return suspected{gapError("its topic has been deleted and created again")}
	}
	return err
}

func (t *trailTopic) newFeed() feed { return &kafkaFeed{trailTopic: t} }

// A kafkaFeed reads a trail's topic, committed.
type kafkaFeed struct {
	*trailTopic
	// What is left of the last fetch: records, then batches, then the offset next.
	records []*kgo.Record
	batches []batch
	next    int64
}

func (f *kafkaFeed) read(ctx context.Context, offset int64) (reading, error) {
	for len(f.records) > 0 && f.records[0].Offset < offset {
		f.records = f.records[1:]
	}
	for len(f.records) == 0 {
		if len(f.batches) == 0 {
			if r, err := f.fill(ctx, offset); err != nil || len(f.batches) == 0 {
				return r, err
			}
		}
		var err error
		if f.records, _, err = f.batches[0].inflate(f.partition(), offset); err != nil {
			return reading{}, err
		}
		if f.batches = f.batches[1:]; len(f.records) == 0 && len(f.batches) == 0 {
			return reading{outcome: passed, next: f.next}, nil
		}
	}
	// next lies past the markers that follow, so that their expiry raises no doubt.
	r := reading{value: f.records[0].Value, offset: f.records[0].Offset, next: f.next}
	if len(f.records) > 1 {
		r.next = f.records[1].Offset
	} else if len(f.batches) > 0 {
		r.next = f.batches[0].first
	}
	return r, nil
}

// fill fetches batches. If there are none, the reading says why.
func (f *kafkaFeed) fill(ctx context.Context, offset int64) (r reading, err error) {
	err = f.cluster.persist(ctx, f.name, func() error {
		if err := f.find(ctx); err != nil {
			return err
		}
		results, err := f.cluster.fetch(ctx, []want{{f.partition(), offset}}, fetchOptions{each: trailFetch, wait: trailWait, committed: true})
		if err == nil {
			err = results[0].err
		}
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			r.outcome = expired
			if r.next, err = f.cluster.offset(ctx, f.partition(), earliest); err == nil && r.next <= offset {
				return suspected{gapError("its topic ends before the consumer's place, so the brokers have lost entries, as by an unclean leader election")}
			}
		case err == nil:
			f.batches, f.next = results[0].batches, results[0].next
			if r = (reading{outcome: passed, next: f.next}); f.next == offset {
				r.outcome = exhausted
			}
		}
		return f.explain(err)
	})
	return r, err
}
