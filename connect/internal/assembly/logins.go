package assembly

import (
	"cmp"
	"maps"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// A Login is how one client connects to Kafka.
type Login struct {
	// Client is "worker", "producer" or "admin".
	Client string
	// Properties hold secrets.
	Properties map[string]string
	// Key returns where a property is set, or would have to be.
	Key func(property string) string
}

// Options returns those of a client with none of the role's tuning. tell hears why it is refused.
func (l Login) Options(tell func(error)) ([]kgo.Opt, error) {
	opts, problems := kafka.Watch{Tell: tell}.Options(kafka.Admin, l.Properties)
	return opts, connect.Failure(problems)
}

// Logins returns the worker's own, and then those of the tasks' producer and admin client.
func (a *Assembly) Logins(connector string) []Login {
	a.scope.Resolve(a.shop.Written) // which thereby learns to hide the worker's secrets
	logins := []Login{{"worker", ConnectionKeys(a.shop.Worker), func(property string) string { return property }}}
	for _, c := range []client{producer, admin} {
		props := ConnectionKeys(a.clientProperties(c))
		props["client.id"] = cmp.Or(props["client.id"], c.idPrefix+strings.ToValidUTF8(connector[:min(len(connector), 200)], ""))
		logins = append(logins, Login{c.name, props, func(property string) string {
			_, overridden := a.raw[c.name+".override."+property]
			switch _, own := a.shop.Worker[c.name+"."+property]; {
			case overridden:
				return c.name + ".override." + property
			case own || c == producer && property != bootstrapServers:
				return c.name + "." + property
			}
			return property
		}})
	}
	return logins
}

// AssembleClients reads only the keys of raw that override the worker's clients.
func (w *Workshop) AssembleClients(raw map[string]string, scope *secrets.Scope) *Assembly {
	a := &Assembly{shop: w, raw: maps.Clone(raw), scope: scope}
	maps.DeleteFunc(a.raw, func(key, _ string) bool {
		return !strings.HasPrefix(key, producer.name+".override.") && !strings.HasPrefix(key, admin.name+".override.")
	})
	a.config, a.Problems = scope.Resolve(a.raw)
	a.checkOverrides()
	return a
}
