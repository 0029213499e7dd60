package replicator

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// A copier fills batches with the source's records.
type copier struct {
	out     connect.Output
	schemas *schemas // nil without registries
	batch   *connect.Batch
	moved   []*stream // by the batch
}

// add takes records of one partition, and sends each batch that they fill. It recycles
// them, so nothing may keep their bytes.
func (c *copier) add(ctx context.Context, s *stream, records []*kgo.Record) error {
	for _, r := range records {
		if c.batch == nil {
			c.batch = c.out.NewBatch()
		}
		if !r.Attrs.IsControl() {
			if err := c.copy(ctx, s.topic, r); err != nil {
				return fmt.Errorf("the record at offset %d in %s: %w", r.Offset, s, err)
			}
		}
		s.next, s.epoch = r.Offset+1, r.LeaderEpoch
		r.Recycle()
		if len(c.moved) == 0 || c.moved[len(c.moved)-1] != s {
			c.moved = append(c.moved, s)
		}
		if c.batch.Full() {
			if err := c.send(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) copy(ctx context.Context, tp *topic, r *kgo.Record) error {
	if c.schemas != nil {
		if err := c.schemas.rewrite(ctx, tp, r); err != nil {
			return err
		}
	}
	b := c.batch
	rec := envelope.Record{
		Shape: tp.shapes.of(tp.target, r.Headers), Key: copyOf(&b.Arena, r.Key), Value: copyOf(&b.Arena, r.Value),
		Partition: r.Partition, Pinned: true, Timestamp: r.Timestamp.UnixMilli(), Stamped: true,
	}
	if len(r.Headers) > 0 {
		rec.Headers = b.Arena.Values(len(r.Headers))
		for i, h := range r.Headers {
			rec.Headers[i] = copyOf(&b.Arena, h.Value)
		}
	}
	if b.Records = append(b.Records, rec); rec.Timestamp > 0 {
		b.SourceTime = r.Timestamp
	}
	return nil
}

// copyOf keeps null and empty apart.
func copyOf(arena *envelope.Arena, b []byte) envelope.Value {
	if b == nil {
		return envelope.Value{}
	}
	return envelope.Bytes(arena.Copy(b))
}

func (c *copier) send(ctx context.Context) error {
	b := c.batch
	if b == nil {
		return nil
	}
	for _, s := range c.moved {
		b.Offsets = append(b.Offsets, s.entry())
	}
	c.batch, c.moved = nil, c.moved[:0]
	return c.out.Send(ctx, b)
}

// mostShapeBytes bounds the shapes of a topic whose records each name their headers anew.
const mostShapeBytes = 256 << 10

// shapes has a shape for each list of header names in a topic.
type shapes struct {
	last    *envelope.Shape
	byNames map[string]*envelope.Shape
	bytes   int
	names   []byte
}

func (s *shapes) of(topic string, headers []kgo.RecordHeader) *envelope.Shape {
	if s.last != nil && slices.EqualFunc(s.last.Headers, headers, func(f envelope.Field, h kgo.RecordHeader) bool { return f.Name == h.Key }) {
		return s.last
	}
	s.names = s.names[:0]
	for _, h := range headers {
		s.names = append(binary.AppendUvarint(s.names, uint64(len(h.Key))), h.Key...)
	}
	if s.last = s.byNames[string(s.names)]; s.last != nil {
		return s.last
	}
	if s.byNames == nil || s.bytes > mostShapeBytes {
		s.byNames, s.bytes = map[string]*envelope.Shape{}, 0
	}
	raw := connect.Raw(nil).Schema
	shape := envelope.Shape{Topic: topic, Key: raw, Value: raw, Inferred: true}
	for _, h := range headers {
		shape.Headers = append(shape.Headers, envelope.Field{Name: strings.Clone(h.Key), Schema: raw})
	}
	s.last = envelope.NewShape(shape)
	s.byNames[string(s.names)], s.bytes = s.last, s.bytes+s.last.Cost()+len(s.names)
	return s.last
}
