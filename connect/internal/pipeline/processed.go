package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

const (
	// The records of one change must fit in one entry of the trail, where each
	// takes up to 20 bytes, and each of their topics up to 257.
	maxRecordsOfChange = 4096
	maxTopicsOfChange  = 256

	// Beyond these, shapes are forgotten, and planned again if they come back.
	maxShapes      = 1 << 12
	maxHeaderLists = 16
)

// processed turns what a processor returns into records for the chain.
type processed struct {
	// reserved are the topics that the worker itself depends on.
	reserved []string
	shapes   map[shapeKey][]*envelope.Shape // which differ in their headers
	records  []envelope.Record
}

type shapeKey struct {
	topic      string
	key, value *envelope.Schema
}

func (p *processed) reserve(topics ...string) {
	for _, topic := range topics {
		if !slices.Contains(p.reserved, topic) {
			p.reserved = append(p.reserved, topic)
		}
	}
}

// adopt checks all records before any is used. The result lasts until the next
// call.
func (p *processed) adopt(records []connect.Record, arena *envelope.Arena) ([]envelope.Record, error) {
	if len(records) > maxRecordsOfChange {
		return nil, fmt.Errorf("it returned %d records, and an operation may have %d", len(records), maxRecordsOfChange)
	}
	p.records = p.records[:0]
	for i := range records {
		r := &records[i]
		shape, err := p.shapeOf(r)
		if err != nil {
			return nil, fmt.Errorf("its record %d %w", i+1, err)
		}
		// Fresh slots, because a flight takes the same slots for the same headers.
		headers := arena.Values(len(r.Headers))
		for j := range r.Headers {
			headers[j] = r.Headers[j].Value.Value
		}
		p.records = append(p.records, envelope.Record{Shape: shape, Key: r.Key.Value, Value: r.Value.Value, Headers: headers, Partition: r.Partition, Pinned: r.Pinned})
	}
	return p.records, nil
}

func (p *processed) shapeOf(r *connect.Record) (*envelope.Shape, error) {
	switch {
	case r.Pinned && r.Partition < 0:
		return nil, fmt.Errorf("is for partition %d", r.Partition)
	case !r.Pinned && r.Partition != 0:
		return nil, errors.New("has a Partition, but Pinned is not set")
	case lacksSchema(r.Key), lacksSchema(r.Value), slices.ContainsFunc(r.Headers, func(h connect.Header) bool { return lacksSchema(h.Value) }):
		return nil, errors.New("has a value without a schema")
	}
	key := shapeKey{r.Topic, schemaUnlessNull(r.Key), schemaUnlessNull(r.Value)}
	known := p.shapes[key]
	for _, shape := range known {
		if slices.EqualFunc(shape.Headers, r.Headers, func(f envelope.Field, h connect.Header) bool {
			return f.Name == h.Name && f.Schema == schemaUnlessNull(h.Value)
		}) {
			return shape, nil
		}
	}

	// The name may be made of a row's data, so a bad one is not quoted.
	if err := topiclog.CheckName(r.Topic); err != nil {
		return nil, fmt.Errorf("has no valid topic: %w", err)
	}
	if slices.Contains(p.reserved, r.Topic) || strings.HasPrefix(r.Topic, format.TrailTopic("")) || strings.HasPrefix(r.Topic, format.StateTopic("")) {
		return nil, fmt.Errorf("is for topic %s, which is the worker's own", r.Topic)
	}
	key.topic = strings.Clone(r.Topic)
	shape := envelope.Shape{Topic: key.topic, Key: key.key, Value: key.value}
	for _, h := range r.Headers {
		shape.Headers = append(shape.Headers, envelope.Field{Name: strings.Clone(h.Name), Schema: schemaUnlessNull(h.Value)})
	}
	if p.shapes == nil || len(p.shapes) >= maxShapes {
		p.shapes = map[shapeKey][]*envelope.Shape{}
	}
	made := envelope.NewShape(shape)
	p.shapes[key] = append(known[max(len(known)+1-maxHeaderLists, 0):], made)
	return made, nil
}

func lacksSchema(d connect.Data) bool { return d.Schema == nil && !d.IsNull() }

// schemaUnlessNull makes a null Kafka's null. With a schema, a converter would
// write a text for it.
func schemaUnlessNull(d connect.Data) *envelope.Schema {
	if d.IsNull() {
		return nil
	}
	return d.Schema
}
