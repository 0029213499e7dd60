package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/envelope"
)

var oversizeMode = errorSettings.Enum("oversize.handling.mode", "fail", "truncate").Default("fail").
	Doc("What a record does that is too large for the producer or its topic: `fail` the task, or have its longest strings [cut](oversize-rows.md) until it fits.")

const (
	// cutHeader lists the fields that were cut, as a JSON array.
	cutHeader = "__spoor.truncated"
	// framing is more than Kafka adds to a record that is alone in its batch, apart from
	// headerFraming for each header.
	framing, headerFraming = 128, 10
	// shortestOld is how far the strings of an old row are cut before those of the new one are.
	shortestOld = 256
)

func framedSize(r *kgo.Record) int { return recordSize(r) + framing + headerFraming*len(r.Headers) }

// sizeLimit returns the largest batch that both the producer and a topic take.
func (t *topics) sizeLimit(ctx context.Context, tp *topic) (int, error) {
	if tp.largest != 0 {
		return tp.largest, nil
	}
	admin, err := t.adminClient()
	if err != nil {
		return 0, err
	}
	largest := int(t.producer.OptValue(kgo.ProducerBatchMaxBytes).(int32))
	var described kadm.ResourceConfigs
	for tries := 0; ; tries++ {
		if described, err = kadm.NewClient(admin).DescribeTopicConfigs(ctx, tp.name); err == nil && len(described) > 0 {
			err = described[0].Err
		}
		// Not every broker knows a new topic at once.
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || tries == 20 || sleep(ctx, 100*time.Millisecond) != nil {
			break
		}
	}
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		t.p.opts.Log.Warn("Records are cut only to the producer's max.request.size; to have a topic's own limit count, grant the admin client DescribeConfigs on it", "topic", tp.name)
	case err != nil:
		return 0, fmt.Errorf("read max.message.bytes of topic %s: %w", tp.name, retryUnlessRefused(err))
	}
	for _, resource := range described {
		for _, c := range resource.Configs {
			if n, err := strconv.Atoi(c.MaybeValue()); c.Key == "max.message.bytes" && err == nil {
				largest = min(largest, n)
			}
		}
	}
	tp.largest = largest
	return largest, nil
}

// fit cuts the last record of f, which was made of rec, if it is too large. One that no
// cut helps stays whole, and is refused like any other.
func (d *delivery) fit(ctx context.Context, f *flight, rec *envelope.Record, tp *topic) error {
	limit, err := d.topics.sizeLimit(ctx, tp)
	whole := &f.records[len(f.records)-1]
	if err != nil || framedSize(whole) <= limit {
		return err
	}
	trial := newFlight(f.batch)
	defer trial.recycle()
	fits := func(c cut) bool {
		trial.empty()
		shorter, fields := c.apply(rec)
		if enc, err := d.chain.addRecord(ctx, trial, 0, &shorter); enc == nil || err != nil {
			return false
		}
		// A transform may have made the key, the topic or the partition of a string.
		r := &trial.records[0]
		listed, _ := json.Marshal(fields) // strings cannot fail
		r.Headers = append(slices.Clone(r.Headers), kgo.RecordHeader{Key: cutHeader, Value: listed})
		return framedSize(r) <= limit && bytes.Equal(r.Key, whole.Key) && r.Topic == whole.Topic && r.Partition == whole.Partition
	}
	if !leastCut(limit, fits) {
		return ctx.Err()
	}
	r := &trial.records[0]
	for i := range r.Headers {
		r.Headers[i].Value = bytes.Clone(r.Headers[i].Value)
	}
	f.bytes += recordSize(r) - recordSize(whole)
	whole.Value, whole.Headers = bytes.Clone(r.Value), r.Headers
	if time.Since(d.cutLogged) > time.Minute {
		d.cutLogged = time.Now()
		d.p.opts.Log.Warn("A record is cut to fit; the log tells of at most one a minute", "record", f.describe(f.origins[len(f.origins)-1]),
			"key", excerpt(whole.Key), "fields", string(r.Headers[len(r.Headers)-1].Value))
	}
	return nil
}

// A cut is the most bytes that a string keeps, in the old row and elsewhere.
type cut struct{ before, after int }

// leastCut looks for the cut that keeps most, and leaves fits called last with it. The
// old row gives way first, since a replica is made of the new one.
func leastCut(limit int, fits func(cut) bool) bool {
	for _, way := range []struct {
		least int
		cut   func(int) cut
	}{
		{shortestOld, func(n int) cut { return cut{n, math.MaxInt} }},
		{shortestOld, func(n int) cut { return cut{shortestOld, n} }},
		{0, func(n int) cut { return cut{n, n} }},
	} {
		good, bad := way.least, max(limit, way.least)+1
		if !fits(way.cut(good)) {
			continue
		}
		for bad-good > 1 {
			if n := (good + bad) / 2; fits(way.cut(n)) {
				good = n
			} else {
				bad = n
			}
		}
		return fits(way.cut(good))
	}
	return false
}

// apply returns a record with shorter strings, and names them. It takes those of a
// change event's rows, or else the value's own fields.
func (c cut) apply(rec *envelope.Record) (shorter envelope.Record, fields []string) {
	shorter = *rec
	row := func(s *envelope.Schema, v envelope.Value, path string, most int) envelope.Value {
		if s == nil || s.Type != envelope.TypeStruct || v.IsNull() {
			return v
		}
		items := slices.Clone(v.Items())
		for i, f := range s.Fields {
			inKey := rec.Shape.Key != nil && rec.Shape.Key.FieldIndex(f.Name) >= 0
			if text := items[i].Bytes(); len(text) > most && isFreeText(f.Schema) && !inKey && !items[i].IsUnchanged() {
				items[i], fields = envelope.Bytes(firstCharacters(text, most)), append(fields, path+f.Name)
			}
		}
		return envelope.List(items)
	}
	l := planLayout(rec.Shape)
	if l == nil || rec.Value.IsNull() {
		shorter.Value = row(rec.Shape.Value, rec.Value, "", c.after)
		return shorter, fields
	}
	event := slices.Clone(rec.Value.Items())
	for _, image := range []struct{ slot, most int }{{l.before, c.before}, {l.after, c.after}} {
		if image.slot >= 0 {
			f := rec.Shape.Value.Fields[image.slot]
			event[image.slot] = row(f.Schema, event[image.slot], f.Name+".", image.most)
		}
	}
	shorter.Value = envelope.List(event)
	return shorter, fields
}

// isFreeText is false of a time, an enum or a UUID.
func isFreeText(s *envelope.Schema) bool {
	return s.Type == envelope.TypeString && slices.Contains([]string{"", "io.debezium.data.Json", "io.debezium.data.Xml"}, s.Name)
}

// firstCharacters gives as many as fit in n bytes, which must be fewer than text has.
func firstCharacters(text []byte, n int) []byte {
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
