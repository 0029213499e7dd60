package assembly

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/kafka"
)

const bootstrapServers = "bootstrap.servers"

// A client is one of the three that Connect configures for a task.
type client struct {
	name string
	role kafka.Role
	// idPrefix begins the default client.id, which quotas may name.
	idPrefix string
}

var (
	producer = client{"producer", kafka.Producer, "connector-producer-"}
	consumer = client{"consumer", kafka.Consumer, "connector-consumer-"}
	admin    = client{"admin", kafka.Admin, "connector-adminclient-"}
	clients  = []client{producer, consumer, admin}
)

// A Policy says which client settings a connector may override.
type Policy struct {
	// Name is All, None, Principal or Allowlist.
	Name      string
	Allowlist []string
}

func (p Policy) allows(key string) bool {
	switch p.Name {
	case "All":
		return true
	case "Principal":
		return key == "security.protocol" || key == "sasl.mechanism" || key == "sasl.jaas.config"
	case "Allowlist":
		return slices.Contains(p.Allowlist, key)
	}
	return false
}

func (a *Assembly) checkOverrides() {
	for _, c := range clients {
		prefix := c.name + ".override."
		keys := Under(prefix, a.config)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if !a.shop.Policy.allows(key) {
				a.fail(prefix+key, "The '%s' policy does not allow '%s' to be overridden in the connector configuration.", a.shop.Policy.Name, key)
			}
		}
		a.checkClient(c, prefix, keys)
	}
}

func (a *Assembly) checkClient(c client, prefix string, keys map[string]string) {
	if c == consumer {
		// The rest tunes sinks, and must not keep sources from running.
		keys = ConnectionKeys(keys)
	}
	a.add(prefix, kafka.Check(c.role, keys))
}

// ConnectionKeys returns those of props that say how to reach Kafka.
func ConnectionKeys(props map[string]string) map[string]string {
	keys := maps.Clone(props)
	maps.DeleteFunc(keys, func(key, _ string) bool { return !kafka.Common.Declares(key) })
	return keys
}

// clientKeys returns the worker's keys for a client. admin.listeners and the
// like are the REST API's.
func (w *Workshop) clientKeys(c client) map[string]string {
	keys := Under(c.name+".", w.Worker)
	maps.DeleteFunc(keys, func(key, _ string) bool { return c == admin && strings.HasPrefix(key, "listeners") })
	return keys
}

// clientProperties follows Connect: only the admin client inherits more of the
// worker's own connection than its brokers.
func (a *Assembly) clientProperties(c client) map[string]string {
	props := map[string]string{bootstrapServers: a.shop.Worker[bootstrapServers]}
	if c == admin {
		props = ConnectionKeys(a.shop.Worker)
		delete(props, "client.id")
	}
	maps.Copy(props, a.shop.clientKeys(c))
	maps.Copy(props, Under(c.name+".override.", a.config))
	if c == producer && a.shop.ExactlyOnce {
		delete(props, "enable.idempotence") // transactions need it
	}
	return props
}

func (a *Assembly) clientOptions(c client, role kafka.Role, id string, props map[string]string) ([]kgo.Opt, error) {
	if strings.TrimSpace(props["client.id"]) == "" {
		const longest = 256 // franz-go's limit
		id = c.idPrefix + id
		props["client.id"] = strings.ToValidUTF8(id[:min(len(id), longest)], "")
	}
	opts, problems := a.watch(c).Options(role, props)
	if err := connect.Failure(problems); err != nil {
		return nil, c.explain(err)
	}
	return opts, nil
}

// TaskClients returns the options of the clients of a task, such as "shop-0".
func (a *Assembly) TaskClients(task string) (producerOpts, adminOpts []kgo.Opt, err error) {
	if producerOpts, err = a.clientOptions(producer, kafka.Producer, task, a.clientProperties(producer)); err == nil {
		adminOpts, err = a.clientOptions(admin, kafka.Admin, task, a.clientProperties(admin))
	}
	return producerOpts, adminOpts, err
}

// FencingClient returns how to connect as the producer of a connector, whose
// configuration need not be valid, nor even known.
func (w *Workshop) FencingClient(name string, raw map[string]string, scope *secrets.Scope) ([]kgo.Opt, error) {
	a := &Assembly{shop: w, raw: raw, scope: scope}
	a.config, _ = scope.Resolve(raw) // a secret that the producer needs fails below
	return a.clientOptions(producer, kafka.Admin, name, ConnectionKeys(a.clientProperties(producer)))
}

// OffsetClients returns how to connect as the connector's producer, consumer
// and admin client, with none of their tuning.
func (a *Assembly) OffsetClients() (opts [3][]kgo.Opt, err error) {
	for i, c := range clients {
		props := ConnectionKeys(a.clientProperties(c))
		if opts[i], err = a.clientOptions(c, kafka.Admin, connectorName.Get(a.Parts.Config), props); err != nil {
			break
		}
	}
	return opts, err
}

// warnOfPlaintext catches the commonest mistake in securing a worker.
func (a *Assembly) warnOfPlaintext() {
	const key = "security.protocol"
	own := strings.ToUpper(strings.TrimSpace(a.shop.Worker[key]))
	if _, set := a.shop.Worker["producer."+key]; own != "" && own != "PLAINTEXT" && !set {
		a.warn("producer."+key, "%s is %s, and the tasks do not inherit it; unless each connector has producer.override.%[1]s, repeat it and the ssl.* and sasl.* settings under producer.", key, own)
	}
}
