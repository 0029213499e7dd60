package worker

import (
	"log/slog"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// Review finds the errors and warnings that any worker with these plugins would have
// about a connector. It asks no server, and resolves no placeholder. known is false
// if no plugin has the connector's class.
func Review(plugins []connect.Plugin, config map[string]string) (problems []connect.Problem, known bool) {
	const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"
	shop := &assembly.Workshop{Catalog: plugins, Policy: assembly.Policy{Name: "All"}, ExactlyOnce: true, Worker: map[string]string{
		"key.converter": jsonConverter, "value.converter": jsonConverter, headerConverter.Name(): jsonConverter,
	}}
	if _, err := shop.Connector(config); err != nil {
		return nil, false
	}
	err := contain.Panics(func() error {
		a, err := shop.Assemble(config, secrets.Providers{}.NewScope())
		if err != nil {
			return err
		}
		if problems = a.Problems; a.Failure() == nil {
			_, err = a.Connector.NewTask(a.Own, slog.New(slog.DiscardHandler))
		}
		return err
	})
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			problems = append(problems, connect.Problem{Key: keyIn(line, config), Message: strings.TrimSpace(line)})
		}
	}
	return problems, true
}

// keyIn returns the longest key of config that a message names.
func keyIn(message string, config map[string]string) (found string) {
	for key := range config {
		if len(key) > len(found) && strings.Contains(key, ".") && strings.Contains(message, key) {
			found = key
		}
	}
	return found
}
