package mysql

import (
	"math"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
)

// own holds the settings that this package declares for both connectors, and
// flavored those that differ.
var (
	own      = &connect.Settings{}
	flavored [2]connect.Settings
)

// allSettings is called once all packages have declared theirs.
func allSettings(flavor conn.Flavor) *connect.Settings {
	return (&connect.Settings{Word: capture.Word}).Include(conn.Settings(flavor)).
		Include(new(connect.Settings).Include(capture.Settings).Omit("schema.include.list", "schema.exclude.list")).
		Include(own).Include(&flavored[flavor]).Include(schemahistory.Settings).Include(mytypes.Settings).
		WithDefault("topic.naming.strategy", "io.debezium.schema.DefaultTopicNamingStrategy")
}

var (
	databaseLists = capture.DeclareFilter(own.Group(capture.GroupFilters), "database", "databases").Formerly("database")

	events = own.Group(capture.GroupConnector)

	includeSchemaChanges = events.Bool("include.schema.changes").Default("true").Doc("Publish DDL to the topic that is named `topic.prefix`.")
	includeQuery         = events.Bool("include.query").Default("false").
				Doc("Put each change's statement in `source.query`, with the values of columns that are masked or left out. The server needs `binlog_rows_query_log_events`, or on MariaDB `binlog_annotate_row_events`.")
	unknownTables = events.Enum("inconsistent.schema.handling.mode", "fail", "warn", "skip").Default("fail").FormerValue("ignore", "skip").
			Doc("What the rows of a captured table do whose definition is not known: `fail` the task, or be left out with a warning (`warn`) or without (`skip`).")
	oldFailures = events.Enum("event.deserialization.failure.handling.mode", "fail", "warn", "skip").Default("fail").FormerValue("ignore", "skip").
			Doc("An old name of `event.processing.failure.handling.mode`, which counts while that is not set.")
	bufferSize = events.Int("binlog.buffer.size", connect.Int, 0, math.MaxInt32).Default("0").
			Doc("Above 0, every transaction is held back until its commit, on disk if it is large. On MariaDB all are anyway, and on MySQL XA transactions and what follows a savepoint.")

	sourceIncludes = capture.PatternList(events, "gtid.source.includes").Doc("Regular expressions for the servers whose transactions count: their UUIDs, or on MariaDB `domain-server`.")
	sourceExcludes = connect.Declare(events, "gtid.source.excludes", connect.String, capture.ParsePatterns).Doc("The same for those that do not. It cannot be set with the other.")
	filterSources  = events.Bool("gtid.source.filter.dml.events").Default("true").Doc("Leave out the rows of servers that do not count. Otherwise they are only ignored in comparing positions.")
	ignoreGTIDs    = events.Bool("gtid.ignore.on.recovery").Default("false").Doc("Resume by file and position although the offset has GTIDs.")

	schemaHistory = own.Group("Schema history")

	onlyCapturedTables = schemaHistory.Bool("schema.history.internal.store.only.captured.tables.ddl").Default("false").
				Formerly("database.history.store.only.captured.tables.ddl").
				Doc("Read and report only the definitions of captured tables. An older table that is captured later then needs `snapshot.mode=recovery`.")
	onlyCapturedDatabases = schemaHistory.Bool("schema.history.internal.store.only.captured.databases.ddl").Default("false").Doc("The same by database.")
	ddlFilter             = connect.Declare(schemaHistory, "internal.schema.history.internal.ddl.filter", connect.String, parseStatementPatterns).
				Formerly("schema.history.internal.ddl.filter").
				Doc("Regular expressions for statements that are not reported, in place of those on users, routines, views and maintenance. A change in statement format that matches one is ignored.")
)

func parseStatementPatterns(text string) (capture.Patterns, error) {
	list, err := capture.ParsePatterns(text)
	for i := 0; i < len(list) && err == nil; i++ {
		var spanning capture.Patterns
		if spanning, err = capture.ParsePatterns("(?s)" + strings.ReplaceAll(list[i].String(), ",", `\,`)); err == nil {
			list[i] = spanning[0]
		}
	}
	return list, err
}

func sourceFilter(cfg connect.Config) (capture.Filter, []connect.Problem) {
	f := capture.Filter{Include: sourceIncludes.Get(cfg), Exclude: sourceExcludes.Get(cfg)}
	if len(f.Include) > 0 && len(f.Exclude) > 0 {
		return f, []connect.Problem{capture.Invalid(sourceExcludes.Name(), "Included GTID source UUIDs are already specified")}
	}
	return f, nil
}

func failureMode(cfg connect.Config) string {
	if capture.ProcessingFailures.IsSet(cfg) {
		return capture.ProcessingFailures.Get(cfg)
	}
	return oldFailures.Get(cfg)
}

var (
	snapshots = own.Group(capture.GroupSnapshot)

	snapshotMode = snapshots.Enum("snapshot.mode", "always", "when_needed", "initial", "no_data", "recovery", "initial_only", "configuration_based").Default("initial").
			FormerValue("never", "no_data").FormerValue("schema_only", "no_data").FormerValue("schema_only_recovery", "recovery").RefuseValue("custom", capture.NeedsJVM).
			Doc("When to read the tables: at the first start (`initial`; with no streaming after it, `initial_only`), also when the stored position is gone (`when_needed`), at every start (`always`), " +
			"or never (`no_data`). `recovery` goes on from the offset, and takes today's definition of each table whose own is lost or does not fit.")
	configuredRepair = snapshots.Bool("snapshot.mode.configuration.based.snapshot.on.schema.error").Default("false").Doc("For `configuration_based`: do as `recovery` does.")
	lockTimeout      = snapshots.Millis("snapshot.lock.timeout.ms", connect.Long, 0).Default("10000").
				Doc("How long a snapshot tries to get its lock before it starts over. Each try holds writers up for a second at most.")
	tableOrder = snapshots.Enum("snapshot.tables.order.by.row.count", "ascending", "descending", "disabled").Default("disabled").
			Doc("Read the tables in the order of their estimated sizes.")
	checkPosition = snapshots.Bool("internal.log.position.check.enable").Default("true").Doc("Check at start that the server has all of the binlog after the offset. It refuses to skip any either way.")

	lockingMode = [...]*connect.Setting[string]{
		conn.MySQL: flavored[conn.MySQL].Group(capture.GroupSnapshot).
			Enum("snapshot.locking.mode", "extended", "minimal", "minimal_percona", "minimal_percona_no_table_locks", "minimal_at_least_once", "none").
			Default("minimal").RefuseValue("custom", capture.NeedsJVM).
			Doc("`minimal` and its variants block writes for the moment that it takes to note the position, and `extended` for the whole snapshot. With `none`, the stream may repeat changes that the snapshot has."),
		conn.MariaDB: flavored[conn.MariaDB].Group(capture.GroupSnapshot).
			Enum("snapshot.locking.mode", "extended", "minimal", "minimal_at_least_once", "none").Default("minimal").RefuseValue("custom", capture.NeedsJVM).
			Doc("`extended` blocks writes for the whole snapshot. The others need no lock for InnoDB tables. While XA transactions are in use, `minimal` takes one for a moment, and with `none` the stream may repeat changes."),
	}
)

func init() {
	const str, long, flag, list = connect.String, connect.Long, connect.Boolean, connect.List
	rest := own.Group(capture.GroupAdvanced)
	rest.NoEffect("schema.include.list", list, "", "The server has no schemas; see `database.include.list`.")
	rest.NoEffect("schema.exclude.list", list, "", "The server has no schemas; see `database.include.list`.")
	rest.NoEffect("database.dbname", str, "", "The server has no schemas; see `database.include.list`.")
	rest.NoEffect("database.server.id.offset", long, "10000", "A connector reads the binlog over one connection.")
	rest.NoEffect("connect.keep.alive.max.reconnect.attempts", connect.Int, "0", "`errors.max.retries` limits the attempts to connect.")
	rest.NoEffect("min.row.count.to.stream.results", connect.Int, "1000", "Rows are streamed, and never held in a result set.")
	rest.NoEffect("snapshot.mode.configuration.based.snapshot.schema", flag, "false", "A start with no offset always reads the definitions.")
	rest.NoEffect("resolve.create.table.like.schema", flag, "false", "spoor follows the DDL of tables that it does not capture too.")
	rest.NoEffect("unavailable.value.placeholder", str, "__debezium_unavailable_value", "Every row image must be whole.")
	rest.Refuse("post.processors", str, "", capture.NeedsJVM+" Every row image is whole, so there is nothing to select again.")
	rest.Refuse("driver.<property>", str, "", "It is passed to the JDBC driver, and spoor runs no JVM. The `database.` settings have its counterparts.")

	flavored[conn.MySQL].Group(capture.GroupAdvanced).NoEffect("ddl.parser.type", str, "default", "spoor has one parser.")
	for flavor, maker := range [...]string{conn.MySQL: "mysql.MySql", conn.MariaDB: "mariadb.MariaDb"} {
		flavored[flavor].Group(capture.GroupAdvanced).Refuse("sourceinfo.struct.maker", connect.Class, "io.debezium.connector."+maker+"SourceInfoStructMaker", capture.NeedsJVM)
	}
}
