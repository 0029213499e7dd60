package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const firstWindow = 256 << 10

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
// partition, which leaves each key's latest record last. Exactly once, that
// would commit some twice, so the attempt starts over with smaller batches.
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
			case err == nil && d.transactions != nil:
				d.narrowWindow()
				return retryUnlessRefused(fmt.Errorf("topic %s refused a batch of records: %v", r.Topic, first)) //nolint:errorlint // the refusal is not final
			case err == nil:
				delete(f.rejected, r)
				overtaken[topicPartition{r.Topic, r.Partition}] = true
				batchTooLarge = batchTooLarge || isTooLarge(first)
			case !concernsRecord(err):
				return d.explainRejection(r, err)
			default:
				if err := d.policy.judge(ctx, f, f.origins[i], r, d.explainRejection(r, err)); err != nil {
					return err
				}
				f.reject(r, err)
				written, bytes = written-1, bytes-recordSize(r)
			}
		}
		if err := d.retire(ctx, written, bytes); err != nil {
			return err
		}
	}
	if batchTooLarge {
		d.narrowWindow()
	}
	return nil
}

// narrowWindow makes smaller batches, for a topic whose max.message.bytes is
// below what the client puts in one.
func (d *delivery) narrowWindow() {
	if d.p.window == 0 {
		d.p.window = firstWindow
	} else {
		d.p.window = max(d.p.window/4, 1)
	}
	d.p.opts.Log.Warn("A broker refused a batch of records; sending smaller ones until the task restarts. If it was for its size, raise the topic's max.message.bytes", "bytes", d.p.window)
}

func (d *delivery) fitWindow(ctx context.Context, size int) error {
	if d.windowUsed += size; d.windowUsed <= d.p.window {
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

func (d *delivery) explainRejection(r *kgo.Record, err error) error {
	switch {
	case isTooLarge(err):
		return fmt.Errorf("a record of %d bytes is too large for topic %s; raise producer.override.max.request.size and the topic's max.message.bytes, leave the large column out, or have strings cut with %s=truncate: %w",
			recordSize(r), r.Topic, oversizeMode.Name(), err)
	case concernsRecord(err) && r.Key == nil:
		return fmt.Errorf("topic %s refused a record with no key, as a compacted topic does; give the table a primary key, name its key in message.key.columns, or set the topic's cleanup.policy to delete: %w", r.Topic, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("produce to topic %s: grant the producer Write on it: %w", r.Topic, err)
	case errors.Is(err, kerr.OutOfOrderSequenceNumber) && d.transactions == nil:
		return fmt.Errorf("topic %s has lost records that it had acknowledged, as after an unclean leader election; restart the task to go on, and reset the offsets if the topic must be complete: %w", r.Topic, err)
	}
	return fmt.Errorf("produce to topic %s: %w", r.Topic, retryUnlessRefused(err))
}

// retryUnlessRefused marks an error of the Kafka client as transient, unless it
// is a broker's definite no.
func retryUnlessRefused(err error) error {
	// These concern the producer's id or its transaction, and each attempt has new
	// ones. They do not tell a timeout from a successor; [Pipeline.connect] does.
	ofProducer := []*kerr.Error{
		kerr.UnknownProducerID, kerr.InvalidProducerIDMapping, kerr.InvalidProducerEpoch, kerr.OutOfOrderSequenceNumber, kerr.ProducerFenced,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.TransactionCoordinatorFenced, kerr.OperationNotAttempted,
		kerr.UnknownServerError,
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !topiclog.Transient(refusal) && !slices.Contains(ofProducer, refusal) {
		return err
	}
	return &connect.TransientError{Err: err, MaxRetries: -1, MaxWait: 10 * time.Second}
}
