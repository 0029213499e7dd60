package worker

import (
	"context"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/loglevel"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// LoggerLevel is the level of a logger, in Log4j's words.
type LoggerLevel struct {
	Level string `json:"level"`
	// LastModified is in Unix milliseconds, and nil if it was never changed.
	LastModified *int64 `json:"last_modified"`
}

// Loggers returns the level of each logger. A connector's is named by its class.
func (w *Worker) Loggers() map[string]LoggerLevel {
	all := map[string]LoggerLevel{}
	for name, l := range w.env.Loggers.Levels() {
		level := LoggerLevel{Level: l.Name}
		if !l.Modified.IsZero() {
			level.LastModified = new(l.Modified.UnixMilli())
		}
		all[name] = level
	}
	return all
}

// SetLogger sets the level of a logger and those below it, on this worker, and
// names them.
func (w *Worker) SetLogger(name, level string) ([]string, error) {
	level, err := checkLevel(level)
	if err != nil {
		return nil, err
	}
	return w.env.Loggers.Set(name, level), nil
}

// SetClusterLogger is [Worker.SetLogger] on every worker that is up.
func (w *Worker) SetClusterLogger(ctx context.Context, name, level string) error {
	level, err := checkLevel(level)
	if err != nil {
		return err
	}
	return w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		return w.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
			return []topiclog.Record{configstore.LoggerRecord(name, level)}, nil
		})
	})
}

func checkLevel(level string) (string, error) {
	if level == "" {
		return "", refuse(ErrInvalid, "Desired 'level' parameter was not specified in request.")
	}
	if !loglevel.Valid(strings.ToUpper(level)) {
		return "", refuse(ErrNotFound, "invalid log level '%s'.", level) // Connect's status
	}
	return strings.ToUpper(level), nil
}
