package peek

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/tabular"
)

const (
	// offsetsPerEvent leaves room for transactions' markers, and for records of no interest.
	offsetsPerEvent = 4
	longestSQL      = 8 << 10
)

// A History has DDL, the newest first.
type History struct {
	Topic string `json:"topic,omitempty"`
	// More is set if the topic has older records.
	More        bool          `json:"more"`
	Unavailable *Unavailable  `json:"unavailable,omitempty"`
	Events      []tabular.DDL `json:"events"`
}

// DDL reads the end of a chronicle. A topic that does not exist yet has no events.
func (r Reader) DDL(ctx context.Context, c tabular.Chronicle, limit int) (History, error) {
	h, size := History{Topic: c.Topic, Events: []tabular.DDL{}}, 0
	older, err := r.readEnd(ctx, c.Topic, int64(offsetsPerEvent*limit), func(record *kgo.Record) error {
		events, err := r.parseDDL(ctx, c, record)
		if err != nil {
			return fmt.Errorf("the record at offset %d: %w; check that the converter writes JSON or Avro, and that no transform changes such records", record.Offset, err)
		}
		for _, e := range events {
			e = bounded(e)
			for h.Events, size = append(h.Events, e), size+sizeOf(e); len(h.Events) > limit || size > replyBytes; {
				size -= sizeOf(h.Events[0])
				h.Events, h.More = slices.Delete(h.Events, 0, 1), true
			}
		}
		return nil
	})
	slices.Reverse(h.Events)
	if h.More = h.More || older; err != nil {
		return h, fmt.Errorf("read %s: %w", c.Topic, err)
	}
	return h, nil
}

func (r Reader) parseDDL(ctx context.Context, c tabular.Chronicle, record *kgo.Record) ([]tabular.DDL, error) {
	value, err := r.Value.apply(ctx, record.Value, record.Headers)
	if err != nil {
		return nil, err
	}
	if d := parse(value); d.schema != nil {
		value = d.value.MarshalTo(nil)
	}
	return c.Parse(value)
}

func bounded(e tabular.DDL) tabular.DDL {
	e.Time, e.Changes, e.Statements = e.Time.UTC(), append([]string{}, e.Changes...), append([]string{}, e.Statements...)
	for i, sql := range e.Statements {
		if start, cut := shorten(sql, longestSQL); cut {
			e.Statements[i] = start + "…"
		}
	}
	return e
}

func sizeOf(e tabular.DDL) (bytes int) {
	for _, text := range slices.Concat(e.Changes, e.Statements) {
		bytes += len(text)
	}
	return bytes
}

// readEnd passes on the committed values among the last offsets of partition 0.
func (r Reader) readEnd(ctx context.Context, topic string, offsets int64, each func(*kgo.Record) error) (older bool, _ error) {
	client, err := kgo.NewClient(slices.Concat(r.Client, []kgo.Opt{
		kgo.KeepControlRecords(), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(1 << 20),
	})...)
	if err != nil {
		return false, err
	}
	defer client.Close()
	start, end, err := bounds(ctx, kadm.NewClient(client), topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	first := max(start, end-offsets)
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(first)}})
	for next := first; next < end; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return false, err
		}
		for record := range fetches.RecordsAll() {
			if next = record.Offset + 1; record.Attrs.IsControl() || len(record.Value) == 0 {
				continue
			}
			if err := each(record); err != nil {
				return false, err
			}
		}
	}
	return first > start, nil
}

func bounds(ctx context.Context, admin *kadm.Client, topic string) (start, end int64, _ error) {
	starts, startErr := admin.ListStartOffsets(ctx, topic)
	ends, endErr := admin.ListCommittedOffsets(ctx, topic)
	return starts[topic][0].Offset, ends[topic][0].Offset, cmp.Or(startErr, endErr, starts.Error(), ends.Error())
}
