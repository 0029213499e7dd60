// Package configstore reads and writes the records of Kafka Connect's config
// topic, and folds them into the state of each connector.
package configstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// An Event is what a record means to a worker that sees it live.
type Event struct {
	// Connector names the connector that has changed, if any.
	Connector string
	// Restart, if set, applies to Connector.
	Restart *Restart
	// Logger, if not empty, is to get Level.
	Logger, Level string
}

// State is the fold of the config topic. It is safe for concurrent use.
type State struct {
	mu         sync.RWMutex
	connectors map[string]Connector
	writers    map[string]int                       // outlives the connector, as its record does
	targets    map[string]Target                    // may precede the connector
	deferred   map[string]map[int]map[string]string // tasks that await their commit
	key        SessionKey
	position   int64
	work       map[string]balance.TaskSet // nil until it is asked for after a change
}

// newState returns the state of an empty topic.
func newState() *State {
	return &State{connectors: map[string]Connector{}, writers: map[string]int{}, targets: map[string]Target{}, deferred: map[string]map[int]map[string]string{}}
}

// Names lists the connectors, sorted.
func (s *State) Names() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.connectors))
}

// Connector returns a connector, if it exists.
func (s *State) Connector(name string) (Connector, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.connector(name)
}

func (s *State) connector(name string) (Connector, bool) {
	c, ok := s.connectors[name]
	c.Name, c.Writers, c.Position = name, s.writers[name], s.position
	if c.Target = s.targets[name]; c.Target == "" {
		c.Target = Started
	}
	return c, ok
}

// Work returns what there is to run. Its map never changes.
func (s *State) Work() balance.Work {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.work == nil {
		s.work = map[string]balance.TaskSet{}
		for name := range s.connectors {
			c, _ := s.connector(name)
			s.work[name] = c.TaskSet()
		}
	}
	return balance.Work{Position: s.position, Connectors: s.work}
}

// SessionKey returns the latest key, whose Key is nil if there is none.
func (s *State) SessionKey() SessionKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.key
}

func (s *State) advance(position int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position = position
}

// apply takes the next record. One that it cannot read changes nothing.
func (s *State) apply(offset int64, key string, value []byte) (event Event, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position, s.work = offset+1, nil
	var rest string
	is := func(prefix string) (ok bool) {
		rest, ok = strings.CutPrefix(key, prefix)
		return ok
	}
	switch {
	case is(connectorKey):
		event.Connector, err = rest, s.applyConfig(offset, rest, value)
	case is(targetKey):
		event.Connector, err = rest, s.applyTarget(rest, value)
	case value == nil:
	case key == sessionKey:
		err = s.applyKey(value)
	case is(fencingKey):
		event.Connector, err = rest, s.applyFencing(rest, value)
	case is(taskKey):
		err = s.applyTask(rest, value)
	case is(commitKey):
		event.Connector, err = rest, s.applyCommit(rest, value)
	case is(restartKey):
		event.Connector, err = rest, json.Unmarshal(value, &event.Restart)
	case is(loggerKey):
		var v loggerValue
		err = json.Unmarshal(value, &v)
		event.Logger, event.Level = rest, v.Level
	default:
		err = errors.New("no such kind of record")
	}
	if err != nil {
		return Event{}, fmt.Errorf("key %q: %w", key, err)
	}
	return event, nil
}

func properties(value []byte) (map[string]string, error) {
	var v propertiesValue
	// The decoder's error could quote a password.
	if json.Unmarshal(value, &v) != nil || v.Properties == nil {
		return nil, errors.New(`the value has no "properties" object of strings`)
	}
	return v.Properties, nil
}

func (s *State) applyConfig(offset int64, name string, value []byte) error {
	if value == nil {
		delete(s.connectors, name)
		delete(s.targets, name)
		delete(s.deferred, name)
		return nil
	}
	config, err := properties(value)
	if err != nil {
		return err
	}
	c, ok := s.connectors[name]
	if !ok {
		c = Connector{Name: name, Created: offset}
	}
	c.Config, c.Revision = config, offset
	s.connectors[name] = c
	return nil
}

func (s *State) applyTarget(name string, value []byte) error {
	if value == nil {
		delete(s.targets, name)
		return nil
	}
	var v targetValue
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	if v.State == "" {
		v.State = v.Old
	}
	if v.State != Started && v.State != Paused && v.State != Stopped {
		return fmt.Errorf("unknown target state %q", v.State)
	}
	s.targets[name] = v.State
	return nil
}

func (s *State) applyTask(id string, value []byte) error {
	dash := strings.LastIndexByte(id, '-')
	task, err := strconv.Atoi(id[dash+1:])
	if dash < 0 || err != nil {
		return errors.New("it does not end in a task's number")
	}
	config, err := properties(value)
	if err != nil {
		return err
	}
	name := id[:dash]
	if s.deferred[name] == nil {
		s.deferred[name] = map[int]map[string]string{}
	}
	s.deferred[name][task] = config
	return nil
}

func (s *State) applyKey(value []byte) error {
	var key SessionKey
	if json.Unmarshal(value, &key) != nil || len(key.Key) == 0 { // the decoder's error could quote it
		return errors.New(`the value has no "key" in Base64`)
	}
	s.key = key
	return nil
}

func (s *State) applyFencing(name string, value []byte) error {
	var v fencingValue
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	s.writers[name] = v.Tasks
	if c, ok := s.connectors[name]; ok {
		c.FencingDue = false
		s.connectors[name] = c
	}
	return nil
}

// applyCommit meets what compaction leaves behind: a commit whose connector
// record has moved behind it, and a commit that has lost some of its tasks.
// Either leaves the connector with no tasks, so that they are made again.
func (s *State) applyCommit(name string, value []byte) error {
	var v commitValue
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	deferred := s.deferred[name]
	delete(s.deferred, name)
	c, ok := s.connectors[name]
	if !ok {
		return nil
	}
	c.Tasks, c.Applied, c.FencingDue, c.Committed = nil, c.Config, true, balance.Revision(s.position)
	for task := range v.Tasks {
		if deferred[task] == nil {
			c.Tasks, c.Applied = nil, nil
			break
		}
		c.Tasks = append(c.Tasks, deferred[task])
	}
	s.connectors[name] = c
	return nil
}
