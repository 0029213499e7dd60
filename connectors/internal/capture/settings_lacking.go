package capture

import "github.com/spoorcdc/spoor/connect"

// Reasons that several settings share.
const (
	NeedsJVM = "It names a Java class, and spoor runs no JVM."

	sizedInBytes  = "Batches and queues are sized in bytes, and need no tuning."
	streamed      = "Rows are streamed, and never held in a result set."
	noLineage     = "It counts only with `openlineage.integration.enabled`."
	noJMX         = "It shapes JMX metrics; spoor's are at /metrics."
	internalToJVM = "spoor has no such part to tune."
)

func init() {
	type setting struct {
		name string
		typ  connect.ValueType
		dflt string
	}
	const str, num, long, flag, list = connect.String, connect.Int, connect.Long, connect.Boolean, connect.List
	for _, group := range []struct {
		why      string
		settings []setting
	}{
		{sizedInBytes, []setting{{"max.batch.size", num, "2048"}, {"max.queue.size", num, "8192"}, {"max.queue.size.in.bytes", long, "0"}}},
		{"Changes are sent as they arrive, with no polling.", []setting{{"poll.interval.ms", long, "500"}}},
		{streamed, []setting{{"snapshot.fetch.size", num, ""}, {"query.fetch.size", num, "0"}}},
		{"Key ranges are cut as the readers need them.", []setting{{"snapshot.max.threads.multiplier", num, "1"}}},
		{noLineage, []setting{
			{"openlineage.integration.config.file.path", str, "./openlineage.yml"}, {"openlineage.integration.job.namespace", str, ""},
			{"openlineage.integration.job.description", str, ""}, {"openlineage.integration.job.tags", list, ""},
			{"openlineage.integration.job.owners", list, ""}, {"openlineage.integration.dataset.kafka.bootstrap.servers", str, ""},
		}},
		{noJMX, []setting{{"custom.metric.tags", list, ""}, {"statistics.metrics.enabled", flag, "true"}, {"internal.advanced.metrics.enable", flag, "false"}}},
		{internalToJVM, []setting{
			{"executor.shutdown.timeout.ms", long, "4000"}, {"topic.cache.size", num, "10000"},
			{"internal.offset.activity.monitor.interval.ms", long, "600000"}, {"internal.snapshot.scan.all.columns.force", flag, "false"},
			{"memory.management.schemas.class", connect.Class, "io.debezium.relational.ConcurrentMapTableMappingStorage"},
			{"memory.management.tables.class", connect.Class, "io.debezium.relational.ConcurrentMapTableMappingStorage"},
		}},
		{"spoor never logs a configuration.", []setting{{"custom.sanitize.pattern", str, ""}}},
		{"Only `topic.heartbeat.prefix` names that topic.", []setting{{"heartbeat.topics.prefix", str, "__debezium-heartbeat"}}},
		{"It counts only with the mode `custom`, which needs a JVM.", []setting{
			{"snapshot.mode.custom.name", str, ""}, {"snapshot.query.mode.custom.name", str, ""}, {"snapshot.locking.mode.custom.name", str, ""},
		}},
	} {
		for _, s := range group.settings {
			advanced.NoEffect(s.name, s.typ, s.dflt, group.why)
		}
	}

	advanced.Refuse("openlineage.integration.enabled", flag, "false", "It needs OpenLineage's Java client, and spoor runs no JVM.")
	advanced.Refuse("transaction.metadata.factory", connect.Class, "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory", NeedsJVM)
	advanced.Refuse("snapshot.query.mode", str, "select_all", NeedsJVM+" Use `snapshot.select.statement.overrides`.")
	advanced.Refuse("source.struct.version", str, "v2", "The source block has one form, so that consumers and transforms need to know only one. Remove the setting, and have consumers read that of `v2`.")
}
