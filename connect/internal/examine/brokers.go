package examine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// dialTimeout is for the first broker, and again for the others.
const dialTimeout = 8 * time.Second

// Kafka is what the clients have seen of the cluster. It holds no secret.
type Kafka struct {
	ClusterID string   `json:"cluster_id,omitempty"`
	Brokers   []Broker `json:"brokers"`
	Clients   []Client `json:"clients"`
}

// redacted hides what a placeholder in the clients' settings has resolved to. k may be nil.
func (k *Kafka) redacted(redact func(string) string) *Kafka {
	if k == nil {
		return nil
	}
	shown := *k
	shown.Clients = slices.Clone(k.Clients)
	for i, c := range k.Clients {
		shown.Clients[i].Servers, shown.Clients[i].Mechanism = redact(c.Servers), redact(c.Mechanism)
	}
	return &shown
}

// A Broker is one as it is advertised to the producer.
type Broker struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
	Reached bool   `json:"reached"`
}

// A Client is the connection of the worker itself, or of its tasks' producer or admin client.
type Client struct {
	Name      string `json:"name"`
	Servers   string `json:"bootstrap_servers"`
	Protocol  string `json:"security_protocol"`
	Mechanism string `json:"sasl_mechanism,omitempty"`
	Connected bool   `json:"connected"`
}

// brokers are the connections of one validation.
type brokers struct {
	findings
	kafka           *Kafka      // nil if none was tried
	producer, admin *kgo.Client // nil unless connected
	all             []*kgo.Client
}

func (b *brokers) reached() bool { return b.producer != nil && b.admin != nil }

func (b *brokers) close() {
	for _, client := range b.all {
		client.Close()
	}
}

// An attempt is the test of one login.
type attempt struct {
	assembly.Login
	findings
	client  *kgo.Client
	cluster Kafka
	ok      bool
}

// dial tries each login that differs from those before it.
func (b *brokers) dial(ctx context.Context, logins []assembly.Login) {
	var running sync.WaitGroup
	attempts := make([]*attempt, len(logins))
	for i, login := range logins {
		if j := slices.IndexFunc(logins[:i], func(other assembly.Login) bool { return alike(login, other) }); j >= 0 {
			attempts[i] = attempts[j]
			continue
		}
		a := &attempt{Login: login}
		attempts[i] = a
		running.Go(func() { a.run(ctx) })
	}
	running.Wait()
	b.kafka = &Kafka{Brokers: []Broker{}}
	for i, a := range attempts {
		b.findings = append(b.findings, a.findings...)
		client := Describe(logins[i])
		client.Connected = a.ok
		b.kafka.Clients = append(b.kafka.Clients, client)
		if a.client != nil && !slices.Contains(b.all, a.client) {
			b.all = append(b.all, a.client)
		}
		switch {
		case !a.ok:
		case logins[i].Client == "producer":
			b.producer, b.kafka.ClusterID, b.kafka.Brokers = a.client, a.cluster.ClusterID, a.cluster.Brokers
		case logins[i].Client == "admin":
			b.admin = a.client
		}
	}
}

func alike(a, b assembly.Login) bool {
	x, y := maps.Clone(a.Properties), maps.Clone(b.Properties)
	x["client.id"], y["client.id"] = "", ""
	return maps.Equal(x, y)
}

// Describe leaves out the secrets of a login.
func Describe(l assembly.Login) Client {
	c := Client{Name: l.Client, Servers: l.Properties["bootstrap.servers"],
		Protocol: strings.ToUpper(cmp.Or(strings.TrimSpace(l.Properties["security.protocol"]), "PLAINTEXT"))}
	if strings.HasPrefix(c.Protocol, "SASL") {
		c.Mechanism = cmp.Or(strings.TrimSpace(l.Properties["sasl.mechanism"]), "GSSAPI")
	}
	return c
}

func (a *attempt) run(ctx context.Context) {
	first, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var refusal atomic.Pointer[error]
	opts, err := a.Options(func(err error) {
		if err != nil {
			refusal.Store(&err)
			cancel() // another try could lock the account
		}
	})
	if err == nil {
		a.client, err = kgo.NewClient(append(opts, kgo.RetryTimeout(time.Second))...)
	}
	if err != nil {
		a.fail(tabular.Finding{Code: "kafka-settings", Setting: a.Key("security.protocol"), Message: fmt.Sprintf("The %s client cannot be set up: %v", a.Client, err)})
		return
	}
	resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(first, a.client)
	if refused := refusal.Load(); err != nil && refused != nil {
		a.refused(*refused)
	} else if err != nil {
		a.unreachable(err)
	} else {
		a.ok = true
		a.visit(ctx, resp)
	}
}

func (a *attempt) refused(err error) {
	f := tabular.Finding{Code: "kafka-login", Setting: a.Key("sasl.jaas.config"), Message: fmt.Sprintf("The %s client is refused: %v", a.Client, err)}
	f.Cure = fmt.Sprintf("Check %s and %s", f.Setting, a.Key("sasl.mechanism"))
	if text := err.Error(); strings.Contains(text, "tls:") || strings.Contains(text, "TLS") {
		f.Code, f.Setting = "kafka-tls", a.Key("ssl.truststore.location")
		f.Cure = fmt.Sprintf("Check that %s has the brokers' authority, that their certificates have the names by which they are reached, and any %s", f.Setting, a.Key("ssl.keystore.location"))
	}
	a.fail(f)
}

func (a *attempt) unreachable(err error) {
	c := Describe(a.Login)
	f := tabular.Finding{Code: "kafka-unreachable", Setting: a.Key("bootstrap.servers"),
		Message: fmt.Sprintf("The %s client gets no answer from %s over %s: %v", a.Client, c.Servers, c.Protocol, err)}
	f.Cure = fmt.Sprintf("Check %s, and that the brokers are up and can be reached from here", f.Setting)
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
		f.Setting = a.Key("security.protocol")
		f.Cure += fmt.Sprintf(". If they are, set %s to that of their listener, with its ssl.* and sasl.* settings", f.Setting)
	}
	a.fail(f)
}

// visit tries each broker at the address that it advertises, which is often not the one that was given.
func (a *attempt) visit(ctx context.Context, resp *kmsg.MetadataResponse) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if resp.ClusterID != nil {
		a.cluster.ClusterID = *resp.ClusterID
	}
	errs := make([]error, len(resp.Brokers))
	var running sync.WaitGroup
	for i, broker := range resp.Brokers {
		running.Go(func() {
			_, errs[i] = (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, a.client.Broker(int(broker.NodeID)))
		})
	}
	running.Wait()
	for i, broker := range resp.Brokers {
		address := net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port))
		if a.cluster.Brokers = append(a.cluster.Brokers, Broker{broker.NodeID, address, errs[i] == nil}); errs[i] != nil {
			a.fail(tabular.Finding{Code: "broker-unreachable", Setting: a.Key("bootstrap.servers"),
				Message: fmt.Sprintf("Broker %d advertises %s, where the %s client gets no answer: %v", broker.NodeID, address, a.Client, errs[i]),
				Cure:    "Give the broker an advertised.listeners that can be reached from here, or bootstrap from another of its listeners"})
		}
	}
	slices.SortFunc(a.cluster.Brokers, func(x, y Broker) int { return cmp.Compare(x.ID, y.ID) })
}
