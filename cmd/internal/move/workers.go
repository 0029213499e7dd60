package move

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
)

var converterKeys = []string{"key.converter", "value.converter", "header.converter"}

// workerTraits are what a cluster's validation gives away of its workers' properties.
type workerTraits struct {
	// converters lacks those that the cluster does not tell, as before Connect 4.1.
	converters map[string]string
	// atLeastOnce and exactlyOnce are both false if it is not known.
	atLeastOnce, exactlyOnce bool
}

// probe validates a configuration that is too bare to reach any database.
func probe(ctx context.Context, client *restclient.Client, class string) (workerTraits, error) {
	const support = "exactly.once.support"
	w := workerTraits{converters: map[string]string{}}
	validation, err := client.Validate(ctx, map[string]string{"name": "probe", "connector.class": class, support: "required"})
	if _, ok := verdictOf(err); ok {
		return w, nil
	}
	for _, setting := range validation.Configs {
		switch d := setting.Definition; {
		case slices.Contains(converterKeys, d.Name) && d.DefaultValue != nil:
			w.converters[d.Name] = *d.DefaultValue
		case d.Name == support:
			w.atLeastOnce = slices.ContainsFunc(setting.Value.Errors, func(e string) bool { return strings.Contains(e, "This worker does not have") })
			w.exactlyOnce = len(setting.Value.Errors) == 0
		}
	}
	return w, err
}

// verdictOf returns the reason if a cluster has declined to validate, as for a class
// that it lacks. Connect answers that with 500, and lists all its plugins.
func verdictOf(err error) (string, bool) {
	e, ok := errors.AsType[*restclient.Error](err)
	if !ok || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError}, e.Status) {
		return "", false
	}
	reason, _, _ := strings.Cut(e.Message, ", available connectors are")
	return reason, true
}

// compareWorkers finds what the connector takes from its workers, and would lose.
func (p *plan) compareWorkers(before, after workerTraits) {
	var inherited []string
	for _, key := range converterKeys {
		was, will := before.converters[key], after.converters[key]
		switch {
		case p.get(key) != "":
		case was != "" && will != "" && !sameClass(was, will):
			p.add(refused, key, "It takes its workers' %s, which is %s here and %s there; choose one with --set %[1]s=CLASS, and its settings too", key, was, will)
		case key != "header.converter":
			inherited = append(inherited, key)
		}
	}
	if len(inherited) > 0 {
		p.add(note, "", "It takes its workers' %s, whose settings no route tells; see that both clusters have the same, such as schemas.enable", strings.Join(inherited, " and "))
	}
	switch {
	case p.isSink():
	case before.exactlyOnce && after.atLeastOnce:
		p.add(changes, "", "Its delivery would be at least once, and is exactly once now")
	case before.atLeastOnce && after.exactlyOnce:
		p.add(changes, "", "Its delivery would be exactly once, so its consumers need isolation.level=read_committed")
	}
}

// sameClass knows that a class with no package is an alias.
func sameClass(a, b string) bool {
	short := func(class string) string { return strings.TrimSuffix(simpleName(class), "Converter") }
	return a == b || (!strings.Contains(a, ".") || !strings.Contains(b, ".")) && short(a) == short(b)
}

// plugin returns nil if this program has none of the class.
func (p *plan) plugin(class string) connect.Plugin {
	for _, plugin := range p.Plugins {
		if sameClass(plugin.Info().Class, class) {
			return plugin
		}
	}
	return nil
}

// needsWorker reports whether an error may be due only to where the check runs.
func needsWorker(value, message string) bool {
	return strings.Contains(value, "${") || strings.Contains(message, "no such file") || strings.HasPrefix(message, "Cannot use ") ||
		strings.HasSuffix(value, ".wasm") && strings.Contains(message, "plugin.path")
}

// wakesUp reports whether a warning is about an old setting that has no effect on
// Java, and would have one here. Java's converters still read their old names.
func wakesUp(problem connect.Problem) bool {
	return strings.Contains(problem.Message, " is an old ") && !strings.Contains(problem.Message, " is ignored") && !strings.Contains(problem.Key, ".converter.")
}

// review judges by this program's plugins. If there is a cluster to ask, it adds
// only the warnings, which the validate route leaves out.
func (p *plan) review(w workerTraits) {
	for _, key := range converterKeys {
		if class := w.converters[key]; class != "" && p.To == nil && p.plugin(class) == nil {
			p.add(refused, key, "Its workers' %s is %s, which spoor lacks", key, class)
		} else if strings.HasPrefix(class, "io.apicurio.") && p.get(key) == "" {
			p.add(note, key, "Its workers' %s is Apicurio's, whose wire format depends on its version; no route tells its settings, so compare them with docs/avro.md", key)
		}
	}
	problems, known := worker.Review(p.Plugins, p.config)
	switch {
	case p.To != nil:
	case !known:
		p.add(blocks, "connector.class", "spoor has no connector %s, so it would stop running; first move it to a Kafka Connect cluster of its own", p.Class)
	case len(w.converters) == 0:
		p.add(note, "", "The cluster does not tell its workers' converters; see that spoor has them")
	}
	for _, problem := range problems {
		switch {
		case problem.Warning && !p.from.IsSpoor() && wakesUp(problem):
			p.add(changes, problem.Key, "%s. spoor honours it, so remove it if it has no effect today", problem.Message)
		case problem.Warning:
			p.add(note, problem.Key, "%s", problem.Message)
		case p.To == nil && needsWorker(p.config[problem.Key], problem.Message):
			p.add(note, problem.Key, "Only a worker has the secrets and files to tell whether this holds: %s", problem.Message)
		case p.To == nil:
			p.add(refused, problem.Key, "%s", problem.Message)
		}
	}
}
