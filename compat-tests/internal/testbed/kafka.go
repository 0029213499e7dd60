package testbed

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaClusterID is the id of every cluster that the testbed starts.
const KafkaClusterID = "c3Bvb3ItbGFiLWNsdXN0ZQ"

// KafkaOptions say how to set a cluster up. The zero value gives one broker.
type KafkaOptions struct {
	// Brokers is their number. Each is a controller too, and topics are
	// replicated to all of them by default.
	Brokers int
	// Settings are added to each broker's properties.
	Settings map[string]string
	JVM      JVM
	// Detours each give every broker a further listener, for clients that are to
	// reach the cluster through proxies alone.
	Detours []Detour
}

// A Detour puts a proxy in front of a broker's port, and returns the proxy's
// port, which the broker then advertises to the clients that come that way.
type Detour func(brokerPort int) (proxyPort int)

// Kafka is a cluster of real Apache Kafka brokers. As by default in Kafka, they
// create a topic of one partition when a producer asks for it.
type Kafka struct {
	// Brokers are in the order of their node ids, which start at 1.
	Brokers []*Process

	addresses []string
}

var sharedKafka shared[*Kafka]

// SharedKafka returns a broker that all tests of the process share. A test that
// stops or freezes a broker must use [StartKafka].
func SharedKafka(t T) *Kafka {
	t.Helper()
	return sharedKafka.get(t, "the shared broker", func(t T) *Kafka { return StartKafka(t, KafkaOptions{}) })
}

// StartKafka starts a cluster of the test's own.
func StartKafka(t T, opts KafkaOptions) *Kafka {
	t.Helper()
	k, jvm := &Kafka{}, opts.JVM
	if jvm.Java == "" && jvm.Flags == nil {
		jvm.Flags = withBrokerClasses(t)
	}
	var controllers, voters []string
	for i := range max(opts.Brokers, 1) {
		k.addresses = append(k.addresses, loopback(FreePort(t)))
		controllers = append(controllers, loopback(FreePort(t)))
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, controllers[i]))
	}
	for i, address := range k.addresses {
		dir, id := tempDir(t, "kafka"), strconv.Itoa(i+1)
		settings := brokerSettings(len(k.addresses))
		settings["node.id"] = id
		settings["controller.quorum.voters"] = strings.Join(voters, ",")
		maps.Copy(settings, listenerSettings(t, address, controllers[i], opts.Detours))
		settings["log.dirs"] = filepath.Join(dir, "data")
		maps.Copy(settings, opts.Settings)
		file := writeProperties(t, dir, "server.properties", settings)

		format(t, file, id, settings["log.dirs"])
		broker := newProcess(t, "broker "+id, dir, jvm.command(t, "kafka.Kafka", file), func() error { return brokerReady(address) })
		broker.Launch(t)
		k.Brokers = append(k.Brokers, broker)
	}
	for _, broker := range k.Brokers {
		broker.AwaitReady(t)
	}
	return k
}

func listenerSettings(t T, address, controller string, detours []Detour) map[string]string {
	t.Helper()
	bound := fmt.Sprintf("PLAINTEXT://%s,CONTROLLER://%s", address, controller)
	if len(detours) == 0 {
		return map[string]string{"listeners": bound}
	}
	advertised, protocols := bound, "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for i, detour := range detours {
		name, port := fmt.Sprint(",DETOUR", i), FreePort(t)
		bound += name + "://" + loopback(port)
		advertised += name + "://" + loopback(detour(port))
		protocols += name + ":PLAINTEXT"
	}
	return map[string]string{"listeners": bound, "advertised.listeners": advertised, "listener.security.protocol.map": protocols}
}

func brokerSettings(brokers int) map[string]string {
	all, majority := strconv.Itoa(brokers), strconv.Itoa(brokers/2+1)
	return map[string]string{
		"process.roles":                            "broker,controller",
		"controller.listener.names":                "CONTROLLER",
		"default.replication.factor":               all,
		"min.insync.replicas":                      majority,
		"offsets.topic.replication.factor":         all,
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.replication.factor": all,
		"transaction.state.log.num.partitions":     "1",
		"transaction.state.log.min.isr":            majority,
		"group.initial.rebalance.delay.ms":         "0",
		// By default a broker exits if a busy machine keeps it from its quorum for a minute.
		"initial.broker.registration.timeout.ms": "600000",
		// A killed broker cannot register again until its old session has expired.
		"broker.heartbeat.interval.ms": "500",
		"broker.session.timeout.ms":    "6000",
		// Tests read the compacted topics and expect every record.
		"log.cleaner.backoff.ms":         "3600000",
		"log.cleaner.dedupe.buffer.size": "4194304",
		"log.segment.delete.delay.ms":    "1000",
	}
}

// brokerReady checks that a broker counts itself as part of the cluster.
func brokerReady(address string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	brokers, err := kadm.NewClient(client).ListBrokers(ctx)
	if err != nil {
		return err
	}
	for _, b := range brokers {
		if loopback(int(b.Port)) == address {
			return nil
		}
	}
	return fmt.Errorf("%s has not joined the cluster", address)
}

// BootstrapServers returns the value for bootstrap.servers.
func (k *Kafka) BootstrapServers() string { return strings.Join(k.addresses, ",") }

// Client returns a client that is closed when the test ends.
func (k *Kafka) Client(t T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := k.connect(t, opts...)
	t.Cleanup(client.Close)
	return client
}

// Admin returns an administrative client that is closed when the test ends.
func (k *Kafka) Admin(t T) *kadm.Client {
	t.Helper()
	return kadm.NewClient(k.Client(t))
}

func (k *Kafka) connect(t T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.SeedBrokers(k.addresses...),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.UnknownTopicRetries(2000), // a busy broker takes its time to create one
		kgo.RetryBackoffFn(func(int) time.Duration { return 25 * time.Millisecond }),
		kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	must(t, err, "make a Kafka client")
	return client
}
