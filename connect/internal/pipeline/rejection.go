package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

const (
	firstWindow = 512 << 10
	leastWindow = 1 << 10
)

type topicPartition struct {
	topic     string
	partition int32
}

// recover settles every flight, after the oldest has landed with rejections.
//
// A rejection says little about the record that got it: a broker refuses a
// whole batch for one bad record or for its size, and the client then fails
// all that waits for that partition, while later records go out as if nothing
// had happened. So each rejected record is sent again alone, for a verdict of
// its own. Once one has been accepted late, so are the records after it in its
// partition, which leaves each key's latest record last.
func (d *delivery) recover(ctx context.Context) error {
	for _, f := range d.flying[1:] {
		select {
		case <-f.landed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	overtaken := map[topicPartition]bool{}
	batchTooLarge := false
	for len(d.flying) > 0 {
		f := d.flying[0]
		written, bytes := len(f.records), f.bytes
		for i := range f.records {
			r := &f.records[i]
			first := f.rejected[r]
			if first == nil && !overtaken[topicPartition{r.Topic, r.Partition}] {
				continue
			}
			err := first
			if first == nil || concernsRecord(first) {
				err = d.client.ProduceSync(ctx, r).FirstErr()
			}
			switch {
			case err == nil:
				overtaken[topicPartition{r.Topic, r.Partition}] = true
				batchTooLarge = batchTooLarge || isTooLarge(first)
			case !concernsRecord(err):
				return explainRejection(r, err)
			default:
				if err := d.policy.judge(ctx, f, f.origins[i], r, explainRejection(r, err)); err != nil {
					return err
				}
				written, bytes = written-1, bytes-recordSize(r)
			}
		}
		d.retire(written, bytes)
	}
	if batchTooLarge {
		d.narrowWindow()
	}
	return nil
}

// narrowWindow makes smaller batches, for a topic whose max.message.bytes is
// below what the client puts in one.
func (d *delivery) narrowWindow() {
	if d.window == 0 {
		d.window = 2 * firstWindow
	}
	d.window = max(d.window/2, leastWindow)
	d.p.opts.Log.Warn("A broker refused a batch of records for its size; sending smaller ones. Raise the topic's max.message.bytes for full speed", "bytes", d.window)
}

func (d *delivery) fitWindow(ctx context.Context, size int) error {
	if d.windowUsed += size; d.windowUsed <= d.window {
		return nil
	}
	d.windowUsed = size
	return d.client.Flush(ctx)
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// concernsRecord tells a fault of the record, which errors.tolerance may skip,
// from a fault of the topic or the cluster, where skipping would lose them all.
func concernsRecord(err error) bool {
	return isTooLarge(err) || errors.Is(err, kerr.InvalidRecord) || errors.Is(err, kerr.CorruptMessage) || errors.Is(err, kerr.InvalidTimestamp)
}

func explainRejection(r *kgo.Record, err error) error {
	switch {
	case isTooLarge(err):
		return fmt.Errorf("a record of %d bytes is too large for topic %s; raise producer.override.max.request.size and the topic's max.message.bytes, or leave the large column out: %w",
			recordSize(r), r.Topic, err)
	case concernsRecord(err) && r.Key == nil:
		return fmt.Errorf("topic %s refused a record with no key, as a compacted topic does; give the table a primary key, name its key in message.key.columns, or set the topic's cleanup.policy to delete: %w", r.Topic, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("produce to topic %s: grant the producer Write on it: %w", r.Topic, err)
	case errors.Is(err, kerr.OutOfOrderSequenceNumber):
		return fmt.Errorf("topic %s has lost records that it had acknowledged, as after an unclean leader election; restart the task to go on, and reset the offsets if the topic must be complete: %w", r.Topic, err)
	}
	return fmt.Errorf("produce to topic %s: %w", r.Topic, retryUnlessRefused(err))
}

// retryUnlessRefused marks an error of the Kafka client as transient, unless it
// is a broker's definite no.
func retryUnlessRefused(err error) error {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
		// A new producer starts with a new id.
		if refusal != kerr.UnknownProducerID && refusal != kerr.InvalidProducerIDMapping && refusal != kerr.InvalidProducerEpoch {
			return err
		}
	}
	return &connect.TransientError{Err: err, MaxRetries: -1, MaxWait: 10 * time.Second}
}
