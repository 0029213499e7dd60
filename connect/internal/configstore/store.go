package configstore

import (
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A Store is a [State] that follows the config topic, and the way to change it.
type Store struct {
	*State
	topic  *topiclog.Topic
	turn   chan struct{} // holds a token during an update
	live   atomic.Bool
	writer atomic.Pointer[topiclog.Transactor]
}

// New returns a store on a topic of topics. onEvent, which must not block,
// hears of the records after those that the first [Store.ReadToEnd] replays.
func New(topics *topiclog.Log, name string, onEvent func(Event)) *Store {
	s := &Store{State: NewState(), turn: make(chan struct{}, 1)}
	s.topic = topics.Follow(name, func(r *kgo.Record) error {
		event, err := s.Apply(r.Offset, string(r.Key), r.Value)
		if event != (Event{}) && s.live.Load() {
			onEvent(event)
		}
		return err
	})
	return s
}

// ReadToEnd catches up with the topic.
func (s *Store) ReadToEnd(ctx context.Context) error {
	if err := s.topic.ReadToEnd(ctx); err != nil {
		return err
	}
	s.live.Store(true)
	return nil
}

// WriteThrough makes every later update one transaction.
func (s *Store) WriteThrough(writer *topiclog.Transactor) { s.writer.Store(writer) }

// Update writes the records that decide returns, and reads them back. decide
// sees the latest state, and no other update comes between it and the write.
func (s *Store) Update(ctx context.Context, decide func() ([]topiclog.Record, error)) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.ReadToEnd(ctx); err != nil {
		return err
	}
	records, err := decide()
	if err != nil || len(records) == 0 {
		return err
	}
	if writer := s.writer.Load(); writer != nil {
		if err := writer.Write(ctx, s.topic.Name(), records); err != nil {
			return err
		}
		return s.ReadToEnd(ctx)
	}
	// One at a time, since a record that Kafka refuses does not stop the next.
	for _, r := range records {
		if err := s.topic.Write(ctx, r); err != nil {
			return err
		}
	}
	return s.ReadToEnd(ctx)
}
