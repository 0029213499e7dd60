package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/labels"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/names"
)

// A chain runs records through the transforms and converters, planning each
// for a shape when it first meets it. It serves one goroutine.
type chain struct {
	stages             []stage
	key, value, header connect.EncoderPlanner
	encodings          envelope.Plans[*encoding]
	log                *slog.Logger

	rec     envelope.Record // the record in hand; a local would escape to the heap
	scratch []byte
}

type stage struct {
	Transform
	steps envelope.Plans[connect.Step]
}

// An encoding serialises the records of one shape.
type encoding struct {
	key, value envelope.Encoder
	headers    []envelope.Encoder
	// keyLabels and valueLabels are the converters' own headers.
	keyLabels, valueLabels []kgo.RecordHeader
	topic                  *topic // set by the delivery
}

func newChain(opts Options) *chain {
	c := &chain{key: opts.Key, value: opts.Value, header: opts.Header, log: opts.Log, scratch: make([]byte, 0, 4<<10)}
	c.stages = make([]stage, len(opts.Transforms))
	for i, t := range opts.Transforms {
		c.stages[i].Transform = t
	}
	return c
}

// add transforms and encodes the record at index of f's batch, and adds the
// result to f. It returns nil if a transform dropped the record.
func (c *chain) add(ctx context.Context, f *flight, index int) (*encoding, error) {
	return c.addRecord(ctx, f, index, &f.batch.Records[index])
}

// addRecord is add for a record that stands in for the one at index.
func (c *chain) addRecord(ctx context.Context, f *flight, index int, rec *envelope.Record) (*encoding, error) {
	c.rec = *rec
	for i := range c.stages {
		s := &c.stages[i]
		keep, err := s.apply(&c.rec, &f.arena)
		if err != nil {
			notice, ok := errors.AsType[*connect.Notice](err)
			if !ok {
				return nil, fmt.Errorf("transform %s: %w", s.Name, err)
			}
			c.log.Log(ctx, notice.Level, notice.Message, "transform", s.Name, "topic", c.rec.Shape.Topic)
		}
		if !keep {
			return nil, nil
		}
	}
	enc, ok := c.encodings.Get(c.rec.Shape)
	if !ok {
		var err error
		if enc, err = c.planEncoding(ctx, c.rec.Shape); err != nil {
			return nil, err
		}
		c.encodings.Put(c.rec.Shape, enc)
	}
	return enc, c.encode(f, index, enc)
}

func (s *stage) apply(rec *envelope.Record, arena *envelope.Arena) (keep bool, err error) {
	step, ok := s.steps.Get(rec.Shape)
	if !ok {
		if step, err = s.plan(rec.Shape); err != nil {
			return false, err
		}
		s.steps.Put(rec.Shape, step)
	}
	if step == nil {
		return true, nil
	}
	return step(rec, arena)
}

func (s *stage) plan(shape *envelope.Shape) (connect.Step, error) {
	if s.When == nil {
		return s.Plan(shape)
	}
	test, err := s.When(shape)
	if err != nil {
		return nil, fmt.Errorf("predicate: %w", err)
	}
	// A predicate is there to keep shapes that a transform cannot handle away
	// from it, so a failure to plan counts only for a record that passes.
	step, planErr := s.Plan(shape)
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		switch {
		case test(rec) == s.Negate:
			return true, nil
		case planErr != nil || step == nil:
			return true, planErr
		}
		return step(rec, arena)
	}, nil
}

const longestTopic = 249

func (c *chain) planEncoding(ctx context.Context, shape *envelope.Shape) (enc *encoding, err error) {
	// A transform may take the name from a row. Found here, it is the fault of that
	// record, which errors.tolerance can skip.
	if t := shape.Topic; len(c.stages) > 0 && (t == "" || t == "." || t == ".." || len(t) > longestTopic || names.Topic(t, false) != t) {
		return nil, fmt.Errorf("the transforms route it to %q, which is not a valid topic name; use 1 to %d letters, digits, '.', '_' and '-'", excerpt([]byte(t)), longestTopic)
	}
	enc = &encoding{headers: make([]envelope.Encoder, len(shape.Headers))}
	if enc.key, err = c.key(labels.Into(ctx, &enc.keyLabels), shape.Topic, shape.Key); err != nil {
		return nil, fmt.Errorf("key converter: %w", err)
	}
	if enc.value, err = c.value(labels.Into(ctx, &enc.valueLabels), shape.Topic, shape.Value); err != nil {
		return nil, fmt.Errorf("value converter: %w", err)
	}
	for i, h := range shape.Headers {
		if enc.headers[i], err = c.header(ctx, shape.Topic, h.Schema); err != nil {
			return nil, fmt.Errorf("header converter, for %s: %w", h.Name, err)
		}
	}
	return enc, nil
}

func (c *chain) encode(f *flight, index int, enc *encoding) error {
	key, err := c.bytes(f, enc.key, c.rec.Key)
	if err != nil {
		return fmt.Errorf("key converter: %w", err)
	}
	value, err := c.bytes(f, enc.value, c.rec.Value)
	if err != nil {
		return fmt.Errorf("value converter: %w", err)
	}
	var ofKey, ofValue []kgo.RecordHeader
	if key != nil {
		ofKey = enc.keyLabels
	}
	if value != nil {
		ofValue = enc.valueLabels
	}
	if kind := (headerKind{enc, ofKey != nil, ofValue != nil}); !f.hasHeaders(kind, c.rec.Headers) {
		headers := f.newHeaders(len(enc.headers) + len(ofKey) + len(ofValue))
		copy(headers[len(enc.headers):], ofKey)
		copy(headers[len(enc.headers)+len(ofKey):], ofValue)
		for i, h := range c.rec.Shape.Headers {
			headers[i].Key = h.Name
			if headers[i].Value, err = c.bytes(f, enc.headers[i], c.rec.Headers[i]); err != nil {
				return fmt.Errorf("header converter, for %s: %w", h.Name, err)
			}
		}
		f.setHeaders(kind, c.rec.Headers, headers)
	}
	f.add(index, &c.rec, key, value)
	return nil
}

// largestScratch keeps one huge row from holding its size for good.
const largestScratch = 4 << 20

func (c *chain) bytes(f *flight, encode envelope.Encoder, v envelope.Value) ([]byte, error) {
	b, err := encode(c.scratch[:0], v)
	if b == nil || err != nil {
		return nil, err
	}
	if cap(b) > largestScratch {
		return f.arena.Keep(b), nil
	}
	c.scratch = b
	return f.arena.Copy(b), nil
}
