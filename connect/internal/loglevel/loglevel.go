// Package loglevel gives slog the named loggers of Connect's /admin/loggers:
// each has the level of the nearest dotted prefix of its name that has one.
package loglevel

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// rootName is the logger that all others fall back on.
const rootName = "root"

var levels = map[string]slog.Level{
	"ALL": math.MinInt, "TRACE": slog.LevelDebug - 4, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
	"WARN": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError + 4, "OFF": math.MaxInt,
}

// Valid reports whether Log4j has a level of this name, in upper case.
func Valid(level string) bool {
	_, ok := levels[level]
	return ok
}

// A Level is that of one logger.
type Level struct {
	Name string
	// Modified is zero until the level is changed.
	Modified time.Time
}

// A Registry holds the loggers of one worker.
type Registry struct {
	out slog.Handler

	mu      sync.Mutex
	loggers map[string]*logger
}

type logger struct {
	Level
	threshold slog.LevelVar
}

// New returns a registry whose loggers write to out. The root starts at the
// lowest level that out enables; after that out is no longer asked.
func New(out slog.Handler) *Registry {
	root := &logger{Level: Level{Name: "OFF"}}
	for _, name := range []string{"ERROR", "WARN", "INFO", "DEBUG"} {
		if out.Enabled(context.Background(), levels[name]) {
			root.Name = name
		}
	}
	root.threshold.Set(levels[root.Name])
	return &Registry{out: out, loggers: map[string]*logger{rootName: root}}
}

// Logger returns the logger of a name.
func (r *Registry) Logger(name string) *slog.Logger {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slog.New(handler{r.out, &r.register(name).threshold})
}

func (r *Registry) register(name string) *logger {
	if r.loggers[name] == nil {
		parent := rootName
		for other := range r.loggers {
			if within(name, other) && (parent == rootName || other != rootName && len(other) > len(parent)) {
				parent = other
			}
		}
		l := &logger{Level: Level{Name: r.loggers[parent].Name}}
		l.threshold.Set(levels[l.Name])
		r.loggers[name] = l
	}
	return r.loggers[name]
}

func within(name, ancestor string) bool {
	return ancestor == rootName || name == ancestor || strings.HasPrefix(name, ancestor+".")
}

// Set gives a [Valid] level to a logger and all below it, and names them.
func (r *Registry) Set(name, level string) []string {
	if strings.EqualFold(name, rootName) {
		name = rootName
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.register(name)
	var names []string
	for _, other := range slices.Sorted(maps.Keys(r.loggers)) {
		if !within(other, name) {
			continue
		}
		names = append(names, other)
		if l := r.loggers[other]; l.Name != level {
			l.Level = Level{level, time.Now()}
			l.threshold.Set(levels[level])
		}
	}
	return names
}

// Levels returns the level of each logger.
func (r *Registry) Levels() map[string]Level {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := map[string]Level{}
	for name, l := range r.loggers {
		all[name] = l.Level
	}
	return all
}

type handler struct {
	slog.Handler
	threshold *slog.LevelVar
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.threshold.Level()
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.threshold}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.threshold}
}
