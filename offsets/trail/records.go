package trail

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// records fills a cache from the data topics.
//
// It reads uncommitted. What a committed entry points to is committed, and no
// other record is handed out, so there is no need to wait for the open
// transactions of other producers, or for the last markers of our own.
type records struct {
	cluster *cluster
	cache   *cache
}

// fetch gets a record that the cache lacks, and upcoming ones in the same round trip.
func (r records) fetch(ctx context.Context, ref format.Ref, upcoming iter.Seq[format.Ref]) (*kgo.Record, error) {
	wants, each := r.cache.plan(ref, upcoming)
	err := r.cluster.persist(ctx, ref.Topic, func() error {
		results, err := r.cluster.fetch(ctx, wants, fetchOptions{each: each})
		if err == nil {
			err = results[0].err
		}
		if err != nil || results[0].next == ref.Offset {
			return r.explain(ctx, ref, err)
		}
		// The others' errors come up again when their turn comes.
		for i, result := range results {
			if result.err == nil && result.next > wants[i].offset {
				r.cache.put(wants[i], result.batches, result.next)
			}
		}
		return nil
	})
	if errors.Is(err, ErrRemoved) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("read %s, partition %d, offset %d: %w", ref.Topic, ref.Partition, ref.Offset, err)
	}
	return r.cache.take(ref)
}

// explain says why a fetch gave nothing at a record's offset.
func (r records) explain(ctx context.Context, ref format.Ref, err error) error {
	switch {
	case errors.Is(err, errNoTopic):
		return suspected{removedError(ref, "the topic has been deleted")}
	case errors.Is(err, errOtherTopic):
		return suspected{removedError(ref, "the topic has been deleted and created again")}
	case err != nil && !errors.Is(err, kerr.OffsetOutOfRange):
		return err
	}
	oldest, err := r.cluster.offset(ctx, partitionOf(ref), earliest)
	switch {
	case err != nil:
		return err
	case oldest > ref.Offset:
		return final{removedError(ref, fmt.Sprintf("retention or compaction has removed all before offset %d, "+
			"and the topic's retention.ms, retention.bytes and min.compaction.lag.ms must cover a consumer's longest delay", oldest))}
	}
	return suspected{removedError(ref, "the partition ends before it, so the brokers have lost records, as by an unclean leader election")}
}
