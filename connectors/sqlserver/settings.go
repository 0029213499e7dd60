package sqlserver

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/mstypes"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

var own = &connect.Settings{}

var allSettings = sync.OnceValue(func() *connect.Settings {
	return (&connect.Settings{Word: capture.Word}).Include(conn.Settings).
		Include(new(connect.Settings).Include(capture.Settings).Omit("poll.interval.ms")).
		Include(own).Include(schemahistory.Settings).Include(mstypes.Settings)
})

var (
	connection = own.Group(capture.GroupConnection)

	databaseNames = connection.List("database.names").Required().Check(checkDatabases).
			Doc("The databases to capture. They are dealt out to at most `tasks.max` tasks.")
	agentQuery = connection.String("database.sqlserver.agent.status.query").
			Doc("A query that gives 1 if SQL Server Agent runs, where `sys.dm_server_services` cannot be read. `#db` stands for the database. It is asked when capture has stopped.")

	events = own.Group(capture.GroupConnector)

	includeSchemaChanges = events.Bool("include.schema.changes").Default("true").Doc("Publish the definitions of tables to the topic that is named `topic.prefix`.")
	queryMode            = events.Enum("data.query.mode", "direct", "function").Default("direct").
				Doc("Read the change tables, or `cdc.fn_cdc_get_all_changes_*`. Only the tables tell the order of the deletes and inserts of an update that changes keys.")
	pollInterval = events.Millis("poll.interval.ms", connect.Long, 1).Default("500").Doc("How long to wait after a poll that found nothing new.")
	pageRows     = events.Int("streaming.fetch.size", connect.Int, 0, math.MaxInt32).Default("0").
			Doc("The most rows to read from a change table at a time; 0 is as many as fit the reader's memory.")
	stallTimeout = events.Millis("capture.stall.timeout.ms", connect.Long, 1).Default("120000").
			Doc("How long the capture job may make no scan before it counts as stopped. Where its scans cannot be seen, five times as long with no new LSN. It is spoor's own.")
	taskID = events.String("task.id").Default("0").Doc("The number of a task, in its own configuration. Leave it out.")

	instanceLists = capture.DeclareFilter(own.Group(capture.GroupFilters), "internal.capture.instance", "capture instances")

	onlyCapturedTables = own.Group("Schema history").Bool("schema.history.internal.store.only.captured.tables.ddl").Default("false").
				Formerly("database.history.store.only.captured.tables.ddl").Doc("Have a snapshot report only the definitions of captured tables.")

	snapshots = own.Group(capture.GroupSnapshot)

	snapshotMode = snapshots.Enum("snapshot.mode", "always", "initial", "initial_only", "no_data", "recovery", "when_needed", "when_needed_no_data", "configuration_based").Default("initial").
			FormerValue("schema_only", "no_data").RefuseValue("custom", capture.NeedsJVM).
			Doc("When to read the tables: at the first start (`initial`; with no streaming after it, `initial_only`), also when cleanup has removed changes that were not read (`when_needed`), " +
			"at every start (`always`), or never (`no_data`; going on past removed changes, `when_needed_no_data`). `recovery` is `no_data` that insists on an offset.")
	isolationMode = snapshots.Enum("snapshot.isolation.mode", "exclusive", "snapshot", "repeatable_read", "read_committed", "read_uncommitted").Default("repeatable_read").
			Doc("`snapshot` blocks nobody, and needs ALLOW_SNAPSHOT_ISOLATION. Until the snapshot ends, `repeatable_read` blocks writers of the rows that it has read, and `exclusive` all use of the tables. " +
			"`read_committed` holds no locks. `read_uncommitted` can publish rows that are then rolled back.")
	lockingMode = snapshots.Enum("snapshot.locking.mode", "exclusive", "none").Default("exclusive").RefuseValue("custom", capture.NeedsJVM).
			Doc("With `none`, the isolation mode `exclusive` locks no tables. No other mode does.")
	lockTimeout = snapshots.Millis("snapshot.lock.timeout.ms", connect.Long, -1).Default("10000").Doc("How long to wait for each of those locks before starting over; -1 is for ever.")
)

func checkDatabases(names []string) error {
	seen := map[string]string{}
	for _, name := range names {
		part := strings.ToLower(capture.TopicPart(name))
		if other, twice := seen[part]; twice {
			return fmt.Errorf("%s and %s would share their topics; give each its own connector and topic.prefix", other, name)
		}
		seen[part] = name
	}
	if _, blank := seen[""]; blank || len(names) == 0 {
		return errors.New("Cannot be empty") //nolint:staticcheck // Debezium's words
	}
	return nil
}

func readingOf(cfg connect.Config) tsql.Reading { return queryMode.Get(cfg) == "function" }

func modeOf(cfg connect.Config) capture.Mode {
	if snapshotMode.Get(cfg) == "when_needed_no_data" {
		return capture.Mode{Streams: true, Recovers: true}
	}
	return capture.ModeOf(cfg, snapshotMode.Get(cfg))
}

func init() {
	const str, num, flag = connect.String, connect.Int, connect.Boolean
	const alwaysDefined = "Definitions are read from the database whenever they are needed."
	rest := own.Group(capture.GroupAdvanced)
	rest.NoEffect("max.iteration.transactions", num, "500", "Changes are read in pages that are bounded in bytes.")
	rest.NoEffect("internal.streaming.lsn.optimization", flag, "true", "spoor has no such part to tune.")
	rest.NoEffect("incremental.snapshot.option.recompile", flag, "false", "The query of each chunk has its bounds as constants, and so gets a plan of its own.")
	rest.NoEffect("unavailable.value.placeholder", str, "__debezium_unavailable_value", "A value that an update leaves alone is taken from the new row.")
	rest.NoEffect("include.schema.comments", flag, "false", "No comments are read from SQL Server.")
	rest.NoEffect("schema.history.internal.store.only.captured.databases.ddl", flag, "false", "Only the databases in `database.names` are looked at.")
	rest.NoEffect("snapshot.mode.configuration.based.snapshot.schema", flag, "false", alwaysDefined)
	rest.NoEffect("snapshot.mode.configuration.based.snapshot.on.schema.error", flag, "false", alwaysDefined)
	rest.NoEffect("internal.log.position.check.enable", flag, "true", "Changes that cleanup has removed are never passed over in silence; see `snapshot.mode`.")
	rest.NoEffect("snapshot.tables.order.by.row.count", str, "disabled", "The order is that of `table.include.list`.")
	rest.Refuse("internal.change.column.filter.override", flag, "false", "A snapshot has the columns that the stream will have; add a capture instance with the others.")
	rest.Refuse("database.dbname", str, "", "Every topic has its database in its name, so reading it as an old name could move your records to other topics. Set `database.names`, and see that consumers read `PREFIX.DATABASE.SCHEMA.TABLE`.")
	rest.Refuse("converters", str, "", capture.NeedsJVM)
	rest.Refuse("post.processors", str, "", capture.NeedsJVM+" Every `after` is whole, so there is nothing to select again.")
	rest.Refuse("sourceinfo.struct.maker", connect.Class, "io.debezium.connector.sqlserver.SqlServerSourceInfoStructMaker", capture.NeedsJVM)
}
