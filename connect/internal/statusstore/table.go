// Package statusstore keeps the states of connectors and tasks, and the topics
// that they have written to, in Kafka Connect's status topic.
package statusstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// A State is one of the words that Connect's tools know.
type State string

// The states. Only a connector can be stopped.
const (
	Unassigned State = "UNASSIGNED"
	Running    State = "RUNNING"
	Paused     State = "PAUSED"
	Failed     State = "FAILED"
	Restarting State = "RESTARTING"
	Stopped    State = "STOPPED"
)

// A Status is the value of a connector's or a task's record.
type Status struct {
	State      State  `json:"state"`
	Trace      string `json:"trace"`
	WorkerID   string `json:"worker_id"`
	Generation int32  `json:"generation"`
	Version    string `json:"version"`
}

// encode writes null for an empty text, as Java does.
func (s Status) encode() []byte {
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	data, _ := json.Marshal(struct {
		Status
		Trace   *string `json:"trace"`
		Version *string `json:"version"`
	}{s, orNull(s.Trace), orNull(s.Version)})
	return data
}

// The beginnings of the keys of the status topic.
const (
	connectorPrefix = "status-connector-"
	taskPrefix      = "status-task-"
	topicPrefix     = "status-topic-"
	// topicInfix ends the topic's name, which cannot hold a colon.
	topicInfix = ":connector-"
)

func topicKey(name, topic string) string { return topicPrefix + topic + topicInfix + name }

func unitKey(u balance.Unit) string {
	if u.Task == balance.Itself {
		return connectorPrefix + u.Connector
	}
	return taskPrefix + u.Connector + "-" + strconv.Itoa(u.Task)
}

func parseKey(key string) (balance.Unit, bool) {
	if name, ok := strings.CutPrefix(key, connectorPrefix); ok {
		return balance.Unit{Connector: name, Task: balance.Itself}, true
	}
	id, ok := strings.CutPrefix(key, taskPrefix)
	dash := strings.LastIndexByte(id, '-')
	task, err := strconv.Atoi(id[dash+1:])
	return balance.Unit{Connector: id[:max(dash, 0)], Task: task}, ok && dash >= 0 && err == nil
}

// A table is the fold of the status topic.
type table struct {
	statuses nested[int, Status]
	topics   nested[string, bool]
	// shadowed has the units whose last record was passed over. Compaction would
	// leave only that, so the owner writes its own again.
	shadowed map[balance.Unit]bool
}

func newTable() table {
	return table{nested[int, Status]{}, nested[string, bool]{}, map[balance.Unit]bool{}}
}

// nested holds a map for each connector, and no empty ones.
type nested[K comparable, V any] map[string]map[K]V

func (n nested[K, V]) put(name string, key K, value V) {
	if n[name] == nil {
		n[name] = map[K]V{}
	}
	n[name][key] = value
}

func (n nested[K, V]) remove(name string, key K) {
	if delete(n[name], key); len(n[name]) == 0 {
		delete(n, name)
	}
}

// apply takes a record. Only records of one key are in order, so a tombstone
// removes nothing but its own key.
func (t table) apply(key string, value []byte) error {
	if id, ok := strings.CutPrefix(key, topicPrefix); ok {
		topic, name, ok := strings.Cut(id, topicInfix)
		switch {
		case !ok:
			return errors.New("the key names no connector")
		case value == nil:
			t.topics.remove(name, topic)
		default:
			t.topics.put(name, topic, true)
		}
		return nil
	}
	status, err := decode(value)
	if err != nil {
		return err
	}
	u, ok := parseKey(key)
	if !ok {
		return errors.New("no such kind of record")
	}
	switch delete(t.shadowed, u); {
	case status == nil:
		t.statuses.remove(u.Connector, u.Task)
	case status.staleBeside(t.statuses[u.Connector][u.Task]):
		t.shadowed[u] = true
	default:
		t.statuses.put(u.Connector, u.Task, *status)
	}
	return nil
}

// decode gives nil for a tombstone.
func decode(value []byte) (*Status, error) {
	if value == nil {
		return nil, nil
	}
	var s Status
	if err := json.Unmarshal(value, &s); err != nil {
		return nil, err
	}
	switch s.State {
	case Unassigned, Running, Paused, Failed, Restarting, Stopped:
		return &s, nil
	}
	return nil, fmt.Errorf("unknown state %q", s.State)
}

// staleBeside reports whether s is the farewell of a former owner, which has
// landed after the word of the present one.
func (s Status) staleBeside(current Status) bool {
	return s.State == Unassigned && current.State == Running &&
		s.WorkerID != current.WorkerID && s.Generation <= current.Generation
}
