// Package assembly turns a connector's configuration into the plugins, client
// options and pipeline parts that it names, and finds all that is wrong with
// it. Validation and the start of a task both go through it, so they agree.
package assembly

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// A Workshop holds what a worker brings to each connector.
type Workshop struct {
	Catalog Catalog
	// Worker holds the worker's properties, with their secrets resolved.
	Worker map[string]string
	// Written holds them with their placeholders.
	Written map[string]string
	Policy  Policy
	// ExactlyOnce is set if tasks write in transactions.
	ExactlyOnce bool
}

// A Section is a set of settings whose keys share a prefix.
type Section struct {
	Prefix   string
	Settings *connect.Settings
	// Group, if not empty, is the heading for all of them.
	Group string
}

// An Assembly is a configuration that has been put together. If
// [Assembly.Failure] is not nil, parts may be missing.
type Assembly struct {
	Connector connect.Connector
	// Own is the configuration as the connector reads it.
	Own connect.Config
	// Parts has the options of a pipeline that come from the configuration,
	// but for its clients. They serve one task.
	Parts    pipeline.Options
	Sections []Section
	// Problems may quote secrets.
	Problems []connect.Problem
	// OnRefusal, if set, hears why Kafka refuses one of the clients, or nil.
	OnRefusal func(error)

	scope    *secrets.Scope
	refusals refusals
	shop     *Workshop
	raw      map[string]string
	config   map[string]string // resolved
}

// An UnknownClassError says that no connector has the configured class.
type UnknownClassError struct {
	Class     string
	Available []string
}

// Error begins with Connect's words, which tools look for.
func (e *UnknownClassError) Error() string {
	return fmt.Sprintf("Failed to find any class that implements Connector and which name matches %s, available connectors are: %s. "+
		"spoor runs only the source connectors that are compiled into it; keep any other on a Kafka Connect cluster of its own.",
		e.Class, strings.Join(e.Available, ", "))
}

// Connector returns the connector that a configuration names.
func (w *Workshop) Connector(raw map[string]string) (connect.Connector, error) {
	class := raw[connectorClass.Name()]
	connector, ok := Find[connect.Connector](w.Catalog, class)
	if !ok {
		return nil, &UnknownClassError{class, Classes[connect.Connector](w.Catalog)}
	}
	return connector, nil
}

// Assemble resolves the secrets of raw in scope, and puts it together. It calls
// plugins, but asks no server. Its error is an [UnknownClassError].
func (w *Workshop) Assemble(raw map[string]string, scope *secrets.Scope) (*Assembly, error) {
	connector, err := w.Connector(raw)
	if err != nil {
		return nil, err
	}
	a := &Assembly{Connector: connector, shop: w, raw: raw, scope: scope}
	a.config, a.Problems = scope.Resolve(raw)
	if name, ok := raw[connectorName.Name()]; ok && strings.TrimSpace(name) == "" {
		a.fail(connectorName.Name(), "Invalid value %s for configuration name: String may not be empty", name)
	}
	a.Parts.Config = a.parse(Section{Settings: Settings}, a.config)
	a.add("", pipeline.Validate(a.Parts.Config))
	if exactlyOnce.Get(a.Parts.Config) == "required" && !w.ExactlyOnce {
		a.fail(exactlyOnce.Name(), "This worker does not have exactly-once source support enabled.")
	}
	for _, key := range []string{"config.storage.topic", "status.storage.topic"} {
		if topic := offsetsTopic.Get(a.Parts.Config); topic != "" && topic == strings.TrimSpace(w.Worker[key]) {
			a.fail(offsetsTopic.Name(), "Invalid value %s for configuration %s: it is the worker's %s; name another topic", topic, offsetsTopic.Name(), key)
		}
	}
	a.chain()
	a.converters()
	a.processor()
	a.proxy()
	a.checkOverrides()
	a.Parts.TimeoutIsSet = strings.TrimSpace(a.clientProperties(producer)["transaction.timeout.ms"]) != ""
	a.Own = a.parse(Section{Settings: SettingsOf(connector)}, a.config)
	a.add("", connect.UnknownKeys(a.config, "", Settings, SettingsOf(connector)))
	return a, nil
}

// Failure joins the problems that are not warnings, or is nil.
func (a *Assembly) Failure() error { return connect.Failure(a.Problems) }

// OffsetsTopic is the connector's own topic for offsets, or "" if it uses the
// worker's alone.
func (a *Assembly) OffsetsTopic() string {
	topic, shared := offsetsTopic.Get(a.Parts.Config), strings.TrimSpace(a.shop.Worker["offset.storage.topic"])
	if topic == "" && a.shop.ExactlyOnce {
		topic = shared // in a transaction, the offset must go to the producer's cluster
	}
	if topic == shared && a.clientProperties(producer)[bootstrapServers] == a.shop.Worker[bootstrapServers] {
		return ""
	}
	return topic
}

// TaskConfigs returns what to store for each task: the connector's
// configuration with the task's laid over it, and no secret.
func (a *Assembly) TaskConfigs() ([]map[string]string, error) {
	most := int(maxTasks.Get(a.Parts.Config))
	overlays, err := a.Connector.TaskConfigs(a.Own, most)
	if err != nil {
		return nil, err
	}
	if len(overlays) > most && enforceMaxTasks.Get(a.Parts.Config) {
		return nil, fmt.Errorf("the connector %s has made %d tasks, and tasks.max is %d; raise it, or set tasks.max.enforce=false",
			connectorName.Get(a.Parts.Config), len(overlays), most)
	}
	var tasks []map[string]string
	for _, overlay := range overlays {
		task := maps.Clone(a.raw)
		for key, value := range overlay {
			if a.raw[key] == a.config[key] {
				task[key] = value
			}
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// parse reads a section from its keys, which have lost their prefix.
func (a *Assembly) parse(section Section, keys map[string]string) connect.Config {
	a.Sections = append(a.Sections, section)
	cfg, problems := section.Settings.Parse(keys)
	a.add(section.Prefix, problems)
	return cfg
}

// add takes problems whose keys lack a prefix, and puts it back. A key keeps
// only its first error, of which any others follow.
func (a *Assembly) add(prefix string, problems []connect.Problem) {
	earlier := a.Problems
	for _, p := range problems {
		if prefix != "" {
			p.Message = qualify(p.Message, prefix, p.Key)
			p.Key = prefix + p.Key
		}
		if !slices.ContainsFunc(earlier, func(e connect.Problem) bool { return e.Key == p.Key && !e.Warning }) {
			a.Problems = append(a.Problems, p)
		}
	}
}

func (a *Assembly) fail(key, format string, args ...any) {
	a.add("", []connect.Problem{{Key: key, Message: fmt.Sprintf(format, args...)}})
}

func (a *Assembly) warn(key, format string, args ...any) {
	a.add("", []connect.Problem{{Key: key, Message: fmt.Sprintf(format, args...), Warning: true}})
}

func qualify(message, prefix, key string) string {
	for _, form := range []string{`"%s"`, "configuration %s:", "'%s'"} {
		if short := fmt.Sprintf(form, key); strings.Contains(message, short) {
			return strings.Replace(message, short, fmt.Sprintf(form, prefix+key), 1)
		}
	}
	return prefix + key + ": " + message
}

// Under returns the keys of props that begin with prefix, without it.
func Under(prefix string, props map[string]string) map[string]string {
	keys := map[string]string{}
	for key, value := range props {
		if rest, ok := strings.CutPrefix(key, prefix); ok && rest != "" {
			keys[rest] = value
		}
	}
	return keys
}

// Check finds what is wrong with the converters and client settings that the
// worker gives its connectors.
func (w *Workshop) Check() []connect.Problem {
	a := &Assembly{shop: w, config: w.Worker}
	a.converters()
	for _, c := range clients {
		a.checkClient(c, c.name+".", w.clientKeys(c))
	}
	a.warnOfPlaintext()
	return a.Problems
}
