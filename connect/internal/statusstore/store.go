package statusstore

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A Store shows the status topic, with this worker's writes laid over it at
// once: a status that says that Kafka is away cannot wait for Kafka. No method
// blocks unless it takes a context.
type Store struct {
	topic    *topiclog.Topic
	log      *slog.Logger
	wake     chan struct{}
	onChange func(connector string)

	mu      sync.Mutex
	table   table
	pending map[string]*write // the latest unconfirmed write of each key
	idle    chan struct{}     // closed while pending is empty
}

type write struct {
	value []byte
	// readBack is the last record of the key that the topic has shown since.
	readBack *kgo.Record
}

// New returns a store on a topic of topics. onChange, which must not block, hears
// of each status that the topic shows of a connector or of one of its tasks.
func New(topics *topiclog.Log, name string, log *slog.Logger, onChange func(connector string)) *Store {
	s := &Store{log: log, onChange: onChange, wake: make(chan struct{}, 1), table: newTable(), pending: map[string]*write{}, idle: make(chan struct{})}
	close(s.idle)
	s.topic = topics.Follow(name, s.apply)
	return s
}

func (s *Store) apply(r *kgo.Record) error {
	defer s.tell(string(r.Key))
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.pending[string(r.Key)]; w != nil {
		w.readBack = r
	} else if err := s.table.apply(string(r.Key), r.Value); err != nil {
		return fmt.Errorf("key %q: %w", r.Key, err)
	}
	return nil
}

func (s *Store) tell(key string) {
	if u, ok := parseKey(key); ok {
		s.onChange(u.Connector)
	}
}

// ReadToEnd catches up with the topic.
func (s *Store) ReadToEnd(ctx context.Context) error { return s.topic.ReadToEnd(ctx) }

// Of returns the status of a connector or a task, if it has one.
func (s *Store) Of(u balance.Unit) (Status, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status, ok := s.table.statuses[u.Connector][u.Task]
	return status, ok
}

// Connector returns the status of a connector, if it has one.
func (s *Store) Connector(name string) (Status, bool) {
	return s.Of(balance.Unit{Connector: name, Task: balance.Itself})
}

// Tasks returns the statuses of a connector's tasks.
func (s *Store) Tasks(name string) map[int]Status {
	tasks := s.All(name)
	delete(tasks, balance.Itself)
	return tasks
}

// All is Tasks with the connector's own status, under [balance.Itself].
func (s *Store) All(name string) map[int]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.table.statuses[name])
}

// Topics lists the topics that a connector has written to, sorted.
func (s *Store) Topics(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.table.topics[name]))
}

// Names lists the connectors of which anything is stored.
func (s *Store) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.table.statuses)), maps.Keys(s.table.topics))
	slices.Sort(names)
	return slices.Compact(names)
}

// Set stores a status, unless that is the last word in the topic.
func (s *Store) Set(u balance.Unit, status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table.statuses[u.Connector][u.Task] != status || s.table.shadowed[u] {
		s.put(unitKey(u), status.encode())
	}
}

// Remove removes a status.
func (s *Store) Remove(u balance.Unit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.table.statuses[u.Connector][u.Task]; ok {
		s.put(unitKey(u), nil)
	}
}

// AddTopic notes that a task writes to a topic, unless that is known.
func (s *Store) AddTopic(name string, task int, topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.table.topics[name][topic] {
		value, _ := json.Marshal(map[string]any{"topic": map[string]any{
			"name": topic, "connector": name, "task": task, "discoverTimestamp": time.Now().UnixMilli(),
		}})
		s.put(topicKey(name, topic), value)
	}
}

// ResetTopics forgets the topics of a connector.
func (s *Store) ResetTopics(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for topic := range s.table.topics[name] {
		s.put(topicKey(name, topic), nil)
	}
}

// put needs mu.
func (s *Store) put(key string, value []byte) {
	if u, ok := parseKey(key); ok {
		s.table.statuses.remove(u.Connector, u.Task) // what this worker says is never stale here
	}
	_ = s.table.apply(key, value) // made by this package, so well formed
	if len(s.pending) == 0 {
		s.idle = make(chan struct{})
	}
	s.pending[key] = &write{value: value}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Flush waits until Kafka has all that was stored.
func (s *Store) Flush(ctx context.Context) error {
	s.mu.Lock()
	idle := s.idle
	s.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("write statuses: %w", ctx.Err())
	}
}

// Run takes the writes to Kafka until ctx is done.
func (s *Store) Run(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-again:
		}
		if err := s.writePending(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("Cannot store statuses; trying again", "error", err)
			again = time.After(2 * time.Second)
		}
	}
}

func (s *Store) writePending(ctx context.Context) error {
	s.mu.Lock()
	writes := maps.Clone(s.pending)
	s.mu.Unlock()
	if len(writes) == 0 {
		return nil
	}
	var records []topiclog.Record
	for key, w := range writes {
		records = append(records, topiclog.Record{Key: []byte(key), Value: w.value})
	}
	if err := s.topic.Write(ctx, records...); err != nil {
		return err
	}
	if err := s.topic.ReadToEnd(ctx); err != nil {
		return err
	}
	defer func() {
		for key := range writes {
			s.tell(key)
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, w := range writes {
		if s.pending[key] != w {
			continue
		}
		delete(s.pending, key)
		if w.readBack != nil {
			// Our own record, or a later one. If that is unreadable, ours stands.
			_ = s.table.apply(key, w.readBack.Value)
		}
	}
	if len(s.pending) == 0 {
		close(s.idle)
	}
	return nil
}
