package configstore

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A Store is a [State] that follows the config topic, and the way to change it.
type Store struct {
	*State
	topic  *topiclog.Topic
	turn   chan struct{} // holds a token during an update
	live   atomic.Bool
	writer atomic.Pointer[Writer]
}

// A Writer is a leader's way to the topic.
type Writer struct {
	// Leads returns nil once the group has confirmed the lead.
	Leads func(context.Context) error
	// Transactor, if set, makes each update one transaction.
	Transactor *topiclog.Transactor
}

// New returns a store on a topic of topics. onEvent, which must not block,
// hears of the records after those that the first [Store.ReadToEnd] replays,
// and gets an empty event after each run of them.
func New(topics *topiclog.Log, name string, onEvent func(Event)) *Store {
	s := &Store{State: newState(), turn: make(chan struct{}, 1)}
	s.topic = topics.Follow(name, func(r *kgo.Record) error {
		event, err := s.apply(r.Offset, string(r.Key), r.Value)
		if event != (Event{}) && s.live.Load() {
			onEvent(event)
		}
		return err
	})
	s.topic.OnRead = func(next int64) {
		s.advance(next)
		onEvent(Event{})
	}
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

// WriteThrough must come before a leader's first update.
func (s *Store) WriteThrough(writer Writer) { s.writer.Store(&writer) }

// Update writes the records that decide returns, and reads them back. decide
// sees the latest state, and no other update comes between it and the write.
func (s *Store) Update(ctx context.Context, decide func() ([]topiclog.Record, error)) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	writer := s.writer.Load()
	if writer.Transactor != nil {
		// That ends a transaction that was cut short, which would hold the reading up.
		if err := writer.Transactor.Open(ctx); err != nil {
			return err
		}
	}
	if err := s.ReadToEnd(ctx); err != nil {
		return err
	}
	records, err := decide()
	if err != nil || len(records) == 0 {
		return err
	}
	if writer.Transactor != nil {
		if err := writer.Transactor.Write(ctx, s.topic.Name(), records); err != nil {
			// The other workers' reading is held up too.
			aborting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			_ = writer.Transactor.Open(aborting) // else the next update does it
			return err
		}
		return s.ReadToEnd(ctx)
	}
	// Nothing fences these writes, and a leader that was frozen may have a successor.
	if err := writer.Leads(ctx); err != nil {
		return err
	}
	// One at a time, since a record that Kafka refuses does not stop the next.
	for _, r := range records {
		if err := s.topic.Write(ctx, r); err != nil {
			return err
		}
	}
	return s.ReadToEnd(ctx)
}
