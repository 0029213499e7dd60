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

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A Store shows the status topic, with this worker's writes laid over it at
// once: a status that says that Kafka is away cannot wait for Kafka. No method
// blocks unless it takes a context.
type Store struct {
	topic *topiclog.Topic
	log   *slog.Logger
	wake  chan struct{}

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

// New returns a store on a topic of topics.
func New(topics *topiclog.Log, name string, log *slog.Logger) *Store {
	s := &Store{log: log, wake: make(chan struct{}, 1), table: newTable(), pending: map[string]*write{}, idle: make(chan struct{})}
	close(s.idle)
	s.topic = topics.Follow(name, s.apply)
	return s
}

func (s *Store) apply(r *kgo.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.pending[string(r.Key)]; w != nil {
		w.readBack = r
	} else if err := s.table.apply(string(r.Key), r.Value); err != nil {
		return fmt.Errorf("key %q: %w", r.Key, err)
	}
	return nil
}

// ReadToEnd catches up with the topic.
func (s *Store) ReadToEnd(ctx context.Context) error { return s.topic.ReadToEnd(ctx) }

// Connector returns the status of a connector, if it has one.
func (s *Store) Connector(name string) (Status, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status, ok := s.table.connectors[name]
	return status, ok
}

// Tasks returns the statuses of a connector's tasks.
func (s *Store) Tasks(name string) map[int]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.table.tasks[name])
}

// Topics lists the topics that a connector has written to, sorted.
func (s *Store) Topics(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.table.topics[name]))
}

// Names lists the connectors of which a status is stored.
func (s *Store) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.table.connectors)), maps.Keys(s.table.tasks))
	slices.Sort(names)
	return slices.Compact(names)
}

// SetConnector stores a connector's status, unless that is what is stored.
func (s *Store) SetConnector(name string, status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table.connectors[name] != status {
		s.put(connectorKey(name), status.encode())
	}
}

// SetTask stores a task's status, unless that is what is stored.
func (s *Store) SetTask(name string, task int, status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table.tasks[name][task] != status {
		s.put(taskKey(name, task), status.encode())
	}
}

// TrimTasks removes the statuses of all but a connector's first n tasks.
func (s *Store) TrimTasks(name string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for task := range s.table.tasks[name] {
		if task >= n {
			s.put(taskKey(name, task), nil)
		}
	}
}

// Remove removes all that is stored of a connector.
func (s *Store) Remove(name string) {
	s.TrimTasks(name, 0)
	s.ResetTopics(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.table.connectors[name]; ok {
		s.put(connectorKey(name), nil)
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
