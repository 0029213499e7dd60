package worker

import (
	"errors"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// Settings declares the properties of a worker.
func Settings() *connect.Settings { return settings }

// ConnectorSettings declares what every connector has beside its own settings.
func ConnectorSettings() *connect.Settings { return assembly.Settings }

var settings = new(connect.Settings).Include(kafka.Common)

var (
	cluster = settings.Group("Cluster")

	groupID = cluster.String("group.id").Required().
		Doc("The name of the cluster. Its workers share the three internal topics, which no other group may use.")
	sessionTimeout = cluster.Millis("session.timeout.ms", connect.Int, 1).Default("10000").
			Doc("How long a worker may be silent before others take its tasks.")
	heartbeatInterval = cluster.Millis("heartbeat.interval.ms", connect.Int, 1).Default("3000").
				Doc("The longest between a worker's heartbeats. It sends one at least every 250 ms, so as to hear of a rebalance in time. A worker that is cut off stops its tasks this long before its session ends.")
	rebalanceDelay = cluster.Millis("scheduled.rebalance.max.delay.ms", connect.Int, 0).Default("0").
			Doc("How long the connectors and tasks of a worker that has left wait for it to return, before others take them. Connect's default is five minutes.")
	rebalanceTimeout = cluster.Millis("rebalance.timeout.ms", connect.Int, 1).Default("60000").
				Doc("How long the group waits for a worker to join a rebalance. It counts as at least twice the session timeout, and 6 s.")
	exactlyOnce = cluster.Enum("exactly.once.source.support", "disabled", "preparing", "enabled").Default("disabled").
			Doc("`enabled` commits records, trail and offset in one Kafka transaction, and fences workers that have lost their tasks. `preparing` only writes the config topic in transactions.")

	configStorage = declareStorage("config", "configurations of connectors and tasks", "")
	offsetStorage = declareStorage("offset", "source offsets", "25")
	statusStorage = declareStorage("status", "statuses of connectors and tasks", "5")
	createStorage = settings.Group("Internal topics").Bool("internal.topics.automatic.creation.enable").Default("true").
			Doc("Whether the worker creates an internal topic that is missing.")

	tasks = settings.Group("Tasks")

	_ = tasks.Class("key.converter").Required().Doc("The converter for the keys of connectors that name none.")
	_ = tasks.String("key.converter.<setting>").Doc("A setting of `key.converter`.")
	_ = tasks.Class("value.converter").Required().Doc("The converter for the values of connectors that name none.")
	_ = tasks.String("value.converter.<setting>").Doc("A setting of `value.converter`.")

	headerConverter = tasks.Class("header.converter").Default("org.apache.kafka.connect.storage.SimpleHeaderConverter").
			Doc("The converter for the headers of connectors that name none.")
	_ = tasks.String("header.converter.<setting>").Doc("A setting of `header.converter`.")
	_ = tasks.Password("producer.<setting>").
		Doc("A setting of the tasks' producers. Of the worker's own connection they inherit only `bootstrap.servers`.")
	_ = tasks.Password("admin.<setting>").Doc("A setting of the clients that create the connectors' topics.")
	_ = tasks.Password("consumer.<setting>").
		Doc("A connection setting of the clients that read a connector's `offsets.storage.topic`.")

	overridePolicy = connect.Declare(tasks, "connector.client.config.override.policy", connect.String, parsePolicy).Default("All").
			Doc("Which client settings a connector may override: `All`, `None`, `Principal` (those of the login) or `Allowlist`.")
	overrideAllowlist = tasks.List("connector.client.config.override.allowlist").Default("").
				Doc("The client settings that the policy `Allowlist` allows.")
	flushInterval = tasks.Millis("offset.flush.interval.ms", connect.Long, 0).Default("60000").
			Doc("The longest that an offset waits to be stored. A value above 1000 counts as 1000.")
	stopTimeout = tasks.Millis("task.shutdown.graceful.timeout.ms", connect.Long, 0).Default("5000").
			Doc("How long a stopping task waits for Kafka to acknowledge what it has read.")
	flushTimeout = tasks.Millis("offset.flush.timeout.ms", connect.Long, 0).Default("5000").
			Doc("How much longer a stopping task gets to store its offset and end, before it is left behind.")
	createTopics = tasks.Bool("topic.creation.enable").Default("true").
			Doc("Whether connectors with `topic.creation.*` settings create their topics.")
	trackTopics = tasks.Bool("topic.tracking.enable").Default("true").
			Doc("Whether the topics that each connector writes to are recorded.")
	allowTopicsReset = tasks.Bool("topic.tracking.allow.reset").Default("true").
				Doc("Whether that record may be reset through the REST API.")
)

func init() {
	settings.Include(secrets.Settings)

	const whyCatchUp = "A worker starts nothing until it has read the config topic as far as its assignment says."
	cluster.NoEffect("connect.protocol", connect.String, "sessioned", "spoor workers speak a protocol of their own, which is incremental and signs its calls.")
	cluster.NoEffect("worker.sync.timeout.ms", connect.Int, "3000", whyCatchUp)
	cluster.NoEffect("worker.unsync.backoff.ms", connect.Int, "300000", whyCatchUp)
	cluster.NoEffect("metrics.context.<label>", connect.String, "", "It labels Java's metrics. Add labels when you scrape /metrics.")

	storage := settings.Group("Internal topics")
	storage.Refuse("offset.storage.file.filename", connect.String, "",
		"Offsets are kept in Kafka; use the properties of a distributed worker, and bring offsets along with PATCH /connectors/{name}/offsets.")
	storage.NoEffect("internal.<part>.converter", connect.Class, "", "The internal topics always hold JSON without schemas.")
	storage.NoEffect("internal.<part>.converter.<setting>", connect.String, "", "The internal topics always hold JSON without schemas.")

	const whyCompiledIn = "Plugins are compiled in."
	tasks.List("plugin.path").Default("").
		Doc("Folders whose `.wasm` files are [processors](processors.md). Jars are ignored, since all other plugins are compiled in.")
	tasks.NoEffect("plugin.discovery", connect.String, "hybrid_warn", whyCompiledIn)
	for _, part := range []string{"key", "value", "header"} {
		tasks.NoEffect(part+".converter.plugin.version", connect.String, "", whyCompiledIn)
	}
}

// parsePolicy takes a policy's class, or its alias.
func parsePolicy(text string) (string, error) {
	name := strings.TrimPrefix(text, "org.apache.kafka.connect.connector.policy.")
	switch name = strings.TrimSuffix(name, "ConnectorClientConfigOverridePolicy"); name {
	case "All", "None", "Principal", "Allowlist":
		return name, nil
	}
	return "", errors.New("it must be All, None, Principal or Allowlist; spoor cannot load a policy written in Java")
}

// contradictions finds what no single setting shows.
func contradictions(cfg connect.Config) (problems []connect.Problem) {
	add := func(key, message string) { problems = append(problems, connect.Problem{Key: key, Message: message}) }
	if len(kafka.BootstrapServers.Get(cfg)) == 0 {
		add("bootstrap.servers", `Missing required configuration "bootstrap.servers" which has no default value.`)
	}
	if heartbeatInterval.Get(cfg) >= sessionTimeout.Get(cfg) {
		add(heartbeatInterval.Name(), "heartbeat.interval.ms must be lower than session.timeout.ms; a third of it is usual")
	}
	if !slices.Contains(verificationAlgorithms.Get(cfg), signatureAlgorithm.Get(cfg)) {
		add(verificationAlgorithms.Name(), verificationAlgorithms.Name()+" must include the "+signatureAlgorithm.Name()+", "+signatureAlgorithm.Get(cfg))
	}
	users := map[string]string{}
	for _, s := range []storageSettings{configStorage, offsetStorage, statusStorage} {
		topic := s.topic.Get(cfg)
		if other, taken := users[topic]; taken {
			add(s.topic.Name(), other+" and "+s.topic.Name()+" both name "+topic+"; give each a topic of its own")
		}
		users[topic] = s.topic.Name()
	}
	return problems
}
