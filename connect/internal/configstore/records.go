package configstore

import (
	"encoding/json"
	"strconv"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// The beginnings of the keys of the config topic.
const (
	connectorKey = "connector-"
	taskKey      = "task-"
	commitKey    = "commit-"
	targetKey    = "target-state-"
	restartKey   = "restart-connector-"
	loggerKey    = "logger-cluster-"
	fencingKey   = "tasks-fencing-"
	sessionKey   = "session-key"
)

type propertiesValue struct {
	Properties map[string]string `json:"properties"`
}

type commitValue struct {
	Tasks int `json:"tasks"`
}

type fencingValue struct {
	Tasks int `json:"task-count"`
}

type targetValue struct {
	// Old is what workers from before the stopped state read.
	Old   Target `json:"state"`
	State Target `json:"state.v2"`
}

// A Restart asks for a connector or its tasks to be started again.
type Restart struct {
	IncludeTasks bool `json:"include-tasks"`
	OnlyFailed   bool `json:"only-failed"`
}

// A SessionKey signs the calls between workers.
type SessionKey struct {
	Key       []byte `json:"key"`
	Algorithm string `json:"algorithm"`
	// Created is in Unix milliseconds.
	Created int64 `json:"creation-timestamp"`
}

type loggerValue struct {
	Level string `json:"level"`
}

func record(key string, value any) topiclog.Record {
	data, _ := json.Marshal(value) // strings, numbers and booleans cannot fail
	return topiclog.Record{Key: []byte(key), Value: data}
}

// ConfigRecord creates a connector, or replaces its configuration.
func ConfigRecord(name string, config map[string]string) topiclog.Record {
	return record(connectorKey+name, propertiesValue{config})
}

// TargetRecord sets the state that a connector is to be in.
func TargetRecord(name string, target Target) topiclog.Record {
	value := targetValue{target, target}
	if target == Stopped {
		value.Old = Paused
	}
	return record(targetKey+name, value)
}

// TaskRecords replaces a connector's tasks. The last record is the commit,
// which must not land without the others.
func TaskRecords(name string, tasks []map[string]string) []topiclog.Record {
	var records []topiclog.Record
	for i, config := range tasks {
		records = append(records, record(taskKey+name+"-"+strconv.Itoa(i), propertiesValue{config}))
	}
	return append(records, record(commitKey+name, commitValue{len(tasks)}))
}

// FencingRecord says that all earlier tasks of a connector are fenced, and how
// many may write from now on.
func FencingRecord(name string, tasks int) topiclog.Record {
	return record(fencingKey+name, fencingValue{tasks})
}

// DeleteRecords removes a connector.
func DeleteRecords(name string) []topiclog.Record {
	return []topiclog.Record{{Key: []byte(connectorKey + name)}, {Key: []byte(targetKey + name)}}
}

// RestartRecord asks the workers that are up to restart a connector.
func RestartRecord(name string, restart Restart) topiclog.Record {
	return record(restartKey+name, restart)
}

// LoggerRecord asks the workers that are up to set a logger's level.
func LoggerRecord(logger, level string) topiclog.Record {
	return record(loggerKey+logger, loggerValue{level})
}

// SessionKeyRecord replaces the session key.
func SessionKeyRecord(key SessionKey) topiclog.Record { return record(sessionKey, key) }
