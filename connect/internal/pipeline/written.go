package pipeline

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/envelope"
)

// lookBackLimit bounds the search at the ends of a topic.
const lookBackLimit = time.Minute

func (o *output) Written(ctx context.Context, records []envelope.Record) (int, error) {
	n, err := o.countWritten(ctx, records)
	if n < len(records) && o.p.opts.Processor != nil {
		n = 0 // it takes a change whole
	}
	return n, err
}

func (o *output) countWritten(ctx context.Context, records []envelope.Record) (int, error) {
	f, c := newFlight(parcel{Batch: &connect.Batch{Records: records}}), newChain(o.p.opts)
	defer f.recycle()
	for i := 1; i < len(records); i++ {
		_, _ = c.add(ctx, f, i) // a record that fails here is not found, and so fails again when it is sent
	}
	bounded, cancel := context.WithTimeout(ctx, lookBackLimit)
	defer cancel()
	ends := map[string][]*kgo.Record{}
	for i, r := range slices.Backward(f.records) {
		if _, read := ends[r.Topic]; !read {
			last, err := lastRecords(bounded, o.p.opts.Producer, r.Topic, len(records))
			if ctx.Err() != nil {
				return 0, ctx.Err()
			} else if err != nil {
				o.p.opts.Log.Warn("The former worker may have stopped between the records of one change, and the topic cannot be read to find out; they may repeat",
					"topic", r.Topic, "error", err)
				last = nil
			}
			ends[r.Topic] = last
		}
		if endsWith(ends[r.Topic], &r) {
			return f.origins[i] + 1, nil
		}
	}
	return 1, nil
}

// endsWith reports whether the latest record under r's key is r. Values hold the
// time of their making, so they cannot be compared. The first header tells the
// create of a change of key from an earlier event under that key.
func endsWith(written []*kgo.Record, r *kgo.Record) bool {
	for _, w := range slices.Backward(written) {
		switch {
		case !bytes.Equal(w.Key, r.Key):
		case w.Value == nil || r.Value == nil:
			return w.Value == nil && r.Value == nil
		default:
			return len(r.Headers) == 0 || slices.ContainsFunc(w.Headers, func(h kgo.RecordHeader) bool { return h.Key == r.Headers[0].Key })
		}
	}
	return false
}

// lastRecords returns the last n committed records of each partition, in order.
func lastRecords(ctx context.Context, opts []kgo.Opt, topic string, n int) ([]*kgo.Record, error) {
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var starts, ends kadm.ListedOffsets
	err = topiclog.Retry(ctx, func() (err error) {
		admin := kadm.NewClient(client)
		if starts, err = admin.ListStartOffsets(ctx, topic); err == nil {
			ends, err = admin.ListCommittedOffsets(ctx, topic)
		}
		return err
	})
	for _, listed := range []kadm.ListedOffsets{starts, ends} {
		if err == nil {
			err = listed.Error()
		}
	}
	var all []*kgo.Record
	for partition, end := range ends[topic] {
		// Markers and aborted records take offsets too, so the search widens.
		var last []*kgo.Record
		for start, from, width := starts[topic][partition].Offset, end.Offset, int64(4*n); err == nil && len(last) < n && from > start; width *= 8 {
			from = max(end.Offset-width, start)
			last, err = readRange(ctx, opts, topic, partition, from, end.Offset, n)
		}
		all = append(all, last...)
	}
	return all, err
}

// readRange returns the last n committed records between two offsets.
func readRange(ctx context.Context, opts []kgo.Opt, topic string, partition int32, from, end int64, n int) (last []*kgo.Record, err error) {
	at := kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(from)}})
	client, err := kgo.NewClient(slices.Concat(opts, topiclog.ClientOptions(), []kgo.Opt{at})...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for from < end {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if from = r.Offset + 1; r.Offset < end && !r.Attrs.IsControl() {
				last = append(last[max(len(last)+1-n, 0):], r)
			}
		}
	}
	return last, nil
}
