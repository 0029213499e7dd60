// Package offsetstore keeps source offsets in Kafka Connect's offset topics.
package offsetstore

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

// A Topic is one offset topic, for all connectors.
type Topic struct {
	topic *topiclog.Topic

	mu    sync.Mutex
	table table
}

// NewTopic follows a topic of topics.
func NewTopic(topics *topiclog.Log, name string) *Topic {
	t := &Topic{table: table{}}
	t.topic = topics.Follow(name, func(r *kgo.Record) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.table.apply(r.Key, r.Value)
	})
	return t
}

func (t *Topic) offset(connector, key string) (offsets.Offset, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.table.offset(connector, key)
}

func (t *Topic) write(ctx context.Context, connector string, entries []offsets.Entry) error {
	records, err := t.records(connector, entries)
	if err != nil {
		return err
	}
	return t.topic.Write(ctx, records...)
}

func (t *Topic) records(connector string, entries []offsets.Entry) ([]topiclog.Record, error) {
	var records []topiclog.Record
	for _, e := range entries {
		key, err := offsets.EncodeKey(connector, e.Partition)
		if err != nil {
			return nil, err
		}
		value, err := offsets.EncodeValue(e.Offset)
		if err != nil {
			return nil, err
		}
		if value == nil {
			t.mu.Lock()
			for _, other := range t.table.spellings(connector, string(key)) {
				if other != string(key) {
					records = append(records, topiclog.Record{Key: []byte(other)})
				}
			}
			t.mu.Unlock()
		}
		records = append(records, topiclog.Record{Key: key, Value: value})
	}
	return records, nil
}

// copyTimeout bounds the delay that the worker's topic can cause a connector
// that has its own.
const copyTimeout = time.Second

// A Store holds the offsets of one connector.
type Store struct {
	Connector string
	// Shared is the worker's topic.
	Shared *Topic
	// Own, if set, is the connector's own topic. It comes first; Shared is the
	// fallback, and gets a copy.
	Own *Topic
	Log *slog.Logger
}

func (s *Store) topics() []*Topic {
	if s.Own == nil {
		return []*Topic{s.Shared}
	}
	return []*Topic{s.Own, s.Shared}
}

func (s *Store) readToEnd(ctx context.Context) error {
	for _, t := range s.topics() {
		if err := t.topic.ReadToEnd(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the latest offset of a partition, or nil if it has none.
func (s *Store) Read(ctx context.Context, p offsets.Partition) (offsets.Offset, error) {
	if err := s.readToEnd(ctx); err != nil {
		return nil, err
	}
	return s.lookUp(p)
}

func (s *Store) lookUp(p offsets.Partition) (offsets.Offset, error) {
	key, err := offsets.EncodeKey(s.Connector, p)
	if err != nil {
		return nil, err
	}
	for _, t := range s.topics() {
		if offset, err := t.offset(s.Connector, string(key)); offset != nil || err != nil {
			return offset, err
		}
	}
	return nil, nil
}

// Partitions returns an entry with no offset for each partition that has one.
func (s *Store) Partitions(ctx context.Context) ([]offsets.Entry, error) {
	if err := s.readToEnd(ctx); err != nil {
		return nil, err
	}
	found := map[string]offsets.Partition{}
	for _, t := range s.topics() {
		t.mu.Lock()
		for key, slot := range t.table[s.Connector] {
			found[key] = slot.partition
		}
		t.mu.Unlock()
	}
	entries := []offsets.Entry{}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		entries = append(entries, offsets.Entry{Partition: found[key]})
	}
	return entries, nil
}

// All returns the latest offset of each partition.
func (s *Store) All(ctx context.Context) ([]offsets.Entry, error) {
	entries, err := s.Partitions(ctx)
	for i := 0; i < len(entries) && err == nil; i++ {
		entries[i].Offset, err = s.lookUp(entries[i].Partition)
	}
	return entries, err
}

// Write returns nil only when the entries are durable.
func (s *Store) Write(ctx context.Context, entries []offsets.Entry) error {
	removals := slices.DeleteFunc(slices.Clone(entries), func(e offsets.Entry) bool { return e.Offset != nil })
	if len(removals) > 0 {
		// A removal must cover every spelling of its key.
		if err := s.readToEnd(ctx); err != nil {
			return err
		}
	}
	if s.Own == nil {
		return s.Shared.write(ctx, s.Connector, entries)
	}
	// Removals go to the fallback first: in the other order, a crash between
	// the two would bring its old offset back.
	if err := s.Shared.write(ctx, s.Connector, removals); err != nil {
		return err
	}
	if err := s.Own.write(ctx, s.Connector, entries); err != nil {
		return err
	}
	s.Copy(ctx, entries)
	return nil
}

// Topic names the topic that counts.
func (s *Store) Topic() string { return s.topics()[0].topic.Name() }

// Records returns what Write would write to that topic.
func (s *Store) Records(entries []offsets.Entry) ([]topiclog.Record, error) {
	return s.topics()[0].records(s.Connector, entries)
}

// Blocked names a topic that cannot be read to its end until a transaction
// ends, or is "".
func (s *Store) Blocked(ctx context.Context) string {
	for _, t := range s.topics() {
		if t.topic.HasOpenTransaction(ctx) {
			return t.topic.Name()
		}
	}
	return ""
}

// Copy tries to give the worker's topic what the connector's own has got.
func (s *Store) Copy(ctx context.Context, entries []offsets.Entry) {
	if s.Own == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	if err := s.Shared.write(ctx, s.Connector, entries); err != nil {
		s.Log.Warn("Offsets are stored in the connector's topic, but not copied to the worker's", "error", err)
	}
}
