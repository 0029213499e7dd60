package worker

import (
	"cmp"
	"context"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/examine"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// Kafka is how a worker and its tasks are set up to use the brokers. It holds no secret.
type Kafka struct {
	ClusterID      string        `json:"cluster_id"`
	ExactlyOnce    bool          `json:"exactly_once"`
	CreatesTopics  bool          `json:"creates_topics"`
	KeyConverter   string        `json:"key_converter"`
	ValueConverter string        `json:"value_converter"`
	Clients        []KafkaClient `json:"clients"`
}

// A KafkaClient is the "worker" itself, or its tasks' "producer" or "admin".
type KafkaClient struct {
	Name        string `json:"name"`
	Servers     string `json:"bootstrap_servers"`
	Protocol    string `json:"security_protocol"`
	TLS         bool   `json:"tls"`
	Certificate bool   `json:"client_certificate"`
	Mechanism   string `json:"sasl_mechanism,omitempty"`
	User        string `json:"user,omitempty"`
}

// Kafka connects to nothing; [Worker.TestKafka] does.
func (w *Worker) Kafka(ctx context.Context) (Kafka, error) {
	shop, scope := w.env.Workshop, w.env.Providers.NewScope()
	id, err := w.ClusterID(ctx)
	k := Kafka{
		ClusterID: id, ExactlyOnce: shop.ExactlyOnce, CreatesTopics: w.env.CreateTopics,
		KeyConverter: strings.TrimSpace(shop.Written["key.converter"]), ValueConverter: strings.TrimSpace(shop.Written["value.converter"]),
	}
	for _, login := range shop.AssembleClients(nil, scope).Logins("") {
		seen := examine.Describe(login)
		c := KafkaClient{Name: seen.Name, Servers: scope.Redact(seen.Servers), Protocol: seen.Protocol, Mechanism: seen.Mechanism}
		c.TLS = strings.HasSuffix(c.Protocol, "SSL")
		c.Certificate = c.TLS && login.Properties["ssl.keystore.location"]+login.Properties["ssl.keystore.key"] != ""
		// As it is written, so that nothing of a config provider's is shown.
		if modules, _ := jaas.Parse(shop.Written[login.Key("sasl.jaas.config")]); c.Mechanism != "" && len(modules) > 0 {
			o := modules[0].Options
			c.User = cmp.Or(o["username"], o["principal"], o["clientId"], o["oauth.client.id"])
		}
		k.Clients = append(k.Clients, c)
	}
	return k, err
}

// watchLogin follows the worker's own clients, given its properties as written.
func (w *Worker) watchLogin(written map[string]string) kafka.Watch {
	return kafka.Watch{
		Reread: func() (map[string]string, error) {
			props, problems := w.scope.Resolve(assembly.ConnectionKeys(written))
			return props, connect.Failure(problems)
		},
		Tell: func(refusal error) {
			if refusal == nil {
				w.log.Info("Kafka accepts the worker's connections again")
			} else {
				w.log.Error("The worker cannot connect to Kafka", "error", refusal)
			}
		},
	}
}
