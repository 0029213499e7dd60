package worker

import (
	"context"
	"errors"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// named returns a copy of config that has the connector's name.
func named(name string, config map[string]string) (map[string]string, error) {
	if !utf8.ValidString(name) {
		return nil, refuse(ErrInvalid, "The connector's name %q is not UTF-8", name)
	}
	if own, ok := config["name"]; ok && own != name {
		return nil, refuse(ErrInvalid, "Connector name configuration (%s) doesn't match connector name in the URL (%s)", own, name)
	}
	all := map[string]string{"name": name}
	maps.Copy(all, config)
	return all, nil
}

// Create adds a connector. initial may be empty, for running.
func (w *Worker) Create(ctx context.Context, name string, config map[string]string, initial State) (info ConnectorInfo, err error) {
	name = strings.TrimSpace(name)
	target, ok := targets[State(strings.ToUpper(string(initial)))]
	if !ok && initial != "" {
		return info, refuse(ErrInvalid, "initial_state is %q; it must be RUNNING, PAUSED or STOPPED", initial)
	}
	err = w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		info, err = w.store(ctx, name, config, func(_ configstore.Connector, exists bool) ([]topiclog.Record, error) {
			if exists {
				return nil, refuse(ErrConflict, "Connector %s already exists", name)
			}
			if target == "" {
				return nil, nil
			}
			// First, so that a connector created as stopped never starts.
			return []topiclog.Record{configstore.TargetRecord(name, target)}, nil
		})
		return err
	})
	return info, err
}

// Put adds a connector, or replaces its configuration.
func (w *Worker) Put(ctx context.Context, name string, config map[string]string) (info ConnectorInfo, created bool, err error) {
	err = w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		info, err = w.store(ctx, name, config, func(_ configstore.Connector, exists bool) ([]topiclog.Record, error) {
			created = !exists
			return nil, nil
		})
		return err
	})
	return info, created, err
}

// Ensure creates a connector or replaces its configuration. One that is stored as it
// is given is left alone, and not validated. initial counts only for a new one.
func (w *Worker) Ensure(ctx context.Context, name string, config map[string]string, initial State) error {
	config, err := named(name, config)
	if err != nil {
		return err
	}
	stored, err := w.stored(ctx, name)
	switch {
	case errors.Is(err, ErrNotFound):
		_, err = w.Create(ctx, name, config, initial)
	case err == nil && !maps.Equal(stored.Config, config):
		_, _, err = w.Put(ctx, name, config)
	}
	return err
}

var errChangedMeanwhile = errors.New("the connector has changed meanwhile")

// Patch sets some keys of a connector's configuration; nil removes one.
func (w *Worker) Patch(ctx context.Context, name string, patch map[string]*string) (info ConnectorInfo, err error) {
	err = w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		for {
			base, ok := w.env.Configs.Connector(name)
			if !ok {
				return noConnector(name)
			}
			config := maps.Clone(base.Config)
			for key, value := range patch {
				if delete(config, key); value != nil {
					config[key] = *value
				}
			}
			info, err = w.store(ctx, name, config, func(now configstore.Connector, exists bool) ([]topiclog.Record, error) {
				if !exists || now.Revision != base.Revision {
					return nil, errChangedMeanwhile
				}
				return nil, nil
			})
			if !errors.Is(err, errChangedMeanwhile) {
				return err
			}
		}
	})
	return info, err
}

// largestConfig leaves room, below what a topic takes by default, for the keys
// that a task adds.
const largestConfig = 950 << 10

// store validates a configuration, and writes it unless admit objects to what
// is stored by then. Validation is slow, so it holds up no other change. admit
// may return records to go first.
func (w *Worker) store(ctx context.Context, name string, config map[string]string,
	admit func(now configstore.Connector, exists bool) ([]topiclog.Record, error),
) (info ConnectorInfo, err error) {
	if config, err = named(name, config); err != nil {
		return info, err
	}
	if config, err = w.unmasked(config); err != nil {
		return info, err
	}
	record := configstore.ConfigRecord(name, config)
	if len(record.Key)+len(record.Value) > largestConfig {
		return info, refuse(ErrInvalid, "The configuration takes %d bytes in the config topic, and may take %d", len(record.Key)+len(record.Value), largestConfig)
	}
	if err := w.requireValid(ctx, config); err != nil {
		return info, err
	}
	err = w.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
		now, exists := w.env.Configs.Connector(name)
		records, err := admit(now, exists)
		info = w.info(configstore.Connector{Name: name, Config: config, Tasks: now.Tasks})
		if exists && maps.Equal(now.Config, config) {
			// A new record would need new tasks. As in Connect, a failed connector tries again.
			if status, _ := w.env.Statuses.Connector(name); status.State == statusstore.Failed {
				records = append(records, configstore.RestartRecord(name, configstore.Restart{OnlyFailed: true}))
			}
			return records, err
		}
		if !exists && len(records) == 0 && now.Target != configstore.Started {
			// Left by a create or a delete that was cut off.
			records = append(records, configstore.TargetRecord(name, configstore.Started))
		}
		return append(records, record), err
	})
	return info, err
}

// Delete removes a connector, and returns once its tasks have stopped. All that it
// has stored stays, and is named in the log.
func (w *Worker) Delete(ctx context.Context, name string) error {
	return w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		c, err := w.stored(ctx, name)
		if err == nil {
			err = w.remove(ctx, name)
		}
		if err == nil {
			w.logRemains(ctx, name, c.Config)
		}
		return err
	})
}

// remove returns once the connector's tasks have stopped.
func (w *Worker) remove(ctx context.Context, name string) error {
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		if err := w.change(ctx, name, noConnector(name), configstore.DeleteRecords(name)...); err != nil {
			return err
		}
		return t.Settled(ctx, name, func(configstore.Connector, bool) error { return nil })
	})
}

// SetState pauses, resumes or stops a connector. It returns once the wish is
// stored.
func (w *Worker) SetState(ctx context.Context, name string, state State) error {
	target, ok := targets[state]
	if !ok {
		return refuse(ErrInvalid, "a connector cannot be %q; it must be RUNNING, PAUSED or STOPPED", state)
	}
	var records []topiclog.Record
	if state == Stopped {
		records = configstore.TaskRecords(name, nil)
	}
	records = append(records, configstore.TargetRecord(name, target))
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		// Not while its offsets are being changed.
		return t.Exclusively(ctx, name, func() error { return w.change(ctx, name, unknownConnector(name), records...) })
	})
}

// change writes records about a connector, or returns missing if there is none.
func (w *Worker) change(ctx context.Context, name string, missing error, records ...topiclog.Record) error {
	return w.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
		if _, ok := w.env.Configs.Connector(name); !ok {
			return nil, missing
		}
		return records, nil
	})
}
