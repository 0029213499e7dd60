package postgres

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
)

// own holds the settings that this package declares.
var own = &connect.Settings{}

// allSettings is called once all packages have declared theirs.
func allSettings() *connect.Settings {
	return (&connect.Settings{Word: capture.Word}).Include(own).Include(capture.Settings).Include(pgtypes.Settings)
}

var (
	connection = own.Group(capture.GroupConnection)

	hostname     = connection.String("database.hostname").Required().Check(capture.CheckHost).Doc("The server's name or address.")
	port         = connection.Int("database.port", connect.Int, 1, math.MaxUint16).Default("5432").Doc("Its port.")
	user         = connection.String("database.user").Required().Doc("A role with REPLICATION, and SELECT on the captured tables.")
	password     = connection.Password("database.password").Doc("Its password.")
	databaseName = connection.String("database.dbname").Required().Doc("The database to capture.")
	queryTimeout = connection.Millis("database.query.timeout.ms", connect.Int, 0).Default("600000").
			Doc("How long the server may be silent during a query before the connection counts as lost; 0 is for ever.")
	initialStatements = connection.String("database.initial.statements").
				Doc("Statements to run on each new connection but the replicating one, with `;` between them and `;;` for one inside them.")
	tcpKeepAlive   = connection.Bool("database.tcpKeepAlive").Default("true").Doc("Probe idle connections.")
	connectTimeout = connection.Int("database.connectTimeout", connect.Int, 0, math.MaxInt32).Default("10").Formerly("driver.connectTimeout").
			Doc("How many seconds connecting may take; 0 is any number.")
	applicationName = connection.String("database.ApplicationName").Default("spoor").Formerly("driver.ApplicationName").Doc("The name that pg_stat_activity shows.")
	serverOptions   = connection.String("database.options").Formerly("driver.options").Doc("Command-line options for the server's session, such as `-c work_mem=64MB`.")
)

var (
	replication = own.Group("CONNECTION_ADVANCED_REPLICATION")

	_ = replication.Enum("plugin.name", "pgoutput").Default("pgoutput").
		RefuseValue("decoderbufs", otherPluginCure).RefuseValue("wal2json", otherPluginCure).
		Doc("The output plugin. spoor reads only `pgoutput`, which PostgreSQL has built in.")
	slotName = replication.String("slot.name").Default("debezium").Check(checkSlotName).
			Doc("The replication slot, which is created if it is missing. Each connector needs its own.")
	dropSlot = replication.Bool("slot.drop.on.stop").Default("false").
			Doc("Drop the slot when the task stops. Changes are then missed, so this is for tests.")
	failoverSlot = replication.Bool("slot.failover").Default("false").Doc("Create the slot so that standbys synchronise it. It needs a primary of version 17 or later.")
	streamParams = connect.Declare(replication, "slot.stream.params", connect.String, parseStreamParams).
			Doc("Options for pgoutput, as `name=value;...`, such as `origin=none`.")
	slotRetries = replication.Int("slot.max.retries", connect.Int, 0, math.MaxInt32).
			Doc("If it is set, the task fails once another client has held the slot for this many times `slot.retry.delay.ms`. Otherwise it waits, and its status says so.")
	slotRetryDelay = replication.Millis("slot.retry.delay.ms", connect.Long, 0).Default("10000").Doc("See `slot.max.retries`.")
	statusInterval = replication.Millis("status.update.interval.ms", connect.Int, 1).Default("10000").
			Doc("The longest time between two reports to the server. It is lowered to a third of the server's `wal_sender_timeout`.")
	xminInterval = replication.Millis("xmin.fetch.interval.ms", connect.Long, 0).Default("0").Doc("How often to read the slot's xmin for `source.xmin`; 0 is never.")

	publicationName = replication.String("publication.name").Default("dbz_publication").Check(checkPublicationName).Doc("The publication that says which tables the server sends.")
	publicationMode = replication.Enum("publication.autocreate.mode", "all_tables", "disabled", "filtered", "no_tables").Default("all_tables").
			Doc("How a missing publication is created: for all tables, not at all, for the captured tables (and kept in step with them at each start), or empty.")
	viaRoot       = replication.Bool("publish.via.partition.root").Default("false").Doc("Create the publication so that a partition's changes carry its root table's name.")
	identityRules = connect.Declare(replication, "replica.identity.autoset.values", connect.String, parseIdentityRules).
			Doc("Replica identities to set at start, as `schema.table:FULL,...`, or with `DEFAULT`, `NOTHING` or `INDEX name`. The tables are regular expressions.")

	flushMode = replication.Enum("lsn.flush.mode", "connector", "manual", "connector_and_driver").Default("connector").
			Formerly("flush.lsn.source").FormerValue("true", "connector").FormerValue("false", "manual").
			Doc("`manual` never moves the slot, and leaves that to you. `connector_and_driver` accepts a slot that is ahead of the offset.")
	mismatchStrategy = replication.Enum("offset.mismatch.strategy", "no_validation", "trust_offset", "trust_slot", "trust_greater_lsn").Default("no_validation").
				Formerly("internal.slot.seek.to.known.offset.on.start").FormerValue("true", "trust_offset").FormerValue("false", "no_validation").
				Doc("With `trust_slot` or `trust_greater_lsn`, a slot that cannot replay from the offset is used all the same, and the changes between them are lost. With the others the task fails.")
	checkPosition = replication.Bool("internal.log.position.check.enable").Default("true").Doc("`false` has the effect of `offset.mismatch.strategy=trust_slot`.")
)

const otherPluginCure = "Every server has pgoutput, and it is the one plugin that spoor reads: set plugin.name=pgoutput and a new slot.name; docs/postgresql.md has the steps that lose no change."

var slotCharacters = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func checkSlotName(name string) error {
	if !slotCharacters.MatchString(name) {
		return errors.New("Valid replication slot name must contain only digits, lowercase characters and underscores with length <= 63") //nolint:staticcheck // Debezium's words
	}
	return nil
}

func checkPublicationName(name string) error {
	if name == "" || len(name) > 63 {
		return fmt.Errorf("a publication's name has 1 to 63 bytes, not %d", len(name))
	}
	return nil
}

var (
	snapshots = own.Group(capture.GroupSnapshot)

	snapshotMode = snapshots.Enum("snapshot.mode", "always", "initial", "no_data", "initial_only", "when_needed", "configuration_based").Default("initial").
			FormerValue("never", "no_data").FormerValue("schema_only", "no_data").FormerValue("exported", "initial").RefuseValue("custom", capture.NeedsJVM).
			Doc("When to read the tables: at the first start (`initial`; with no streaming after it, `initial_only`), also when the stored position is gone (`when_needed`), at every start (`always`), or never (`no_data`).")
	lockTimeout = snapshots.Millis("snapshot.lock.timeout.ms", connect.Long, 0).Default("10000").
			Doc("How long a snapshot waits for its ACCESS SHARE lock on a table before it starts over; 0 is for ever.")
	_ = snapshots.Enum("snapshot.locking.mode", "none", "shared").Default("none").RefuseValue("custom", capture.NeedsJVM).
		Doc("Under either, a snapshot first takes the ACCESS SHARE locks that reading would take anyway. They block no writes.")

	messageLists = capture.DeclareFilter(own.Group(capture.GroupConnector), "message.prefix", "prefixes of logical messages")
)

func init() {
	const str, long, flag, list = connect.String, connect.Long, connect.Boolean, connect.List
	const noHistory = "The log describes each table, so there is no schema history and no topic of schema changes. See `ddl.events`."
	const noWait = "Confirming a position never waits."
	rest := own.Group(capture.GroupAdvanced)
	rest.NoEffect("snapshot.isolation.mode", str, "serializable", "A snapshot always sees the database as of one position in the log.")
	rest.NoEffect("snapshot.tables.order.by.row.count", str, "disabled", "On PostgreSQL, tables are not ordered by their size.")
	rest.NoEffect("snapshot.mode.configuration.based.snapshot.schema", flag, "false", noHistory)
	rest.NoEffect("snapshot.mode.configuration.based.snapshot.on.schema.error", flag, "false", noHistory)
	rest.NoEffect("include.schema.changes", flag, "", noHistory)
	rest.NoEffect("schema.history.internal.<setting>", str, "", noHistory)
	rest.NoEffect("database.history.<setting>", str, "", noHistory)
	rest.NoEffect("include.schema.comments", flag, "false", "Debezium reads no comments from PostgreSQL either.")
	rest.NoEffect("schema.refresh.mode", str, "columns_diff", "pgoutput says when a table has changed.")
	rest.NoEffect("database.include.list", list, "", "A connector captures only `database.dbname`.")
	rest.NoEffect("database.exclude.list", list, "", "A connector captures only `database.dbname`.")
	rest.NoEffect("database.server.id", long, "", "It belongs to the MySQL connector.")
	rest.NoEffect("lsn.flush.timeout.ms", long, "30000", noWait)
	rest.NoEffect("lsn.flush.timeout.action", str, "fail", noWait)
	rest.NoEffect("internal.create.slot.command.timeout", long, "90", "Creating a slot waits for as long as it must, and the status names what it waits for.")
	rest.Refuse("converters", str, "", capture.NeedsJVM)
	rest.Refuse("sourceinfo.struct.maker", connect.Class, "io.debezium.connector.postgresql.PostgresSourceInfoStructMaker", capture.NeedsJVM)
	rest.Refuse("driver.<property>", str, "", "It is passed to the JDBC driver, and spoor runs no JVM. The `database.` settings have its counterparts.")
}
