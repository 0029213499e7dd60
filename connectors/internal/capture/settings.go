package capture

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// Version is the release of Debezium whose output spoor matches. Events carry
// it in source.version, where consumers read it to tell formats apart.
const Version = "3.7.1.Final"

// Headings of the settings, as Debezium names them to user interfaces.
const (
	GroupConnection = "CONNECTION"
	GroupConnector  = "CONNECTOR"
	GroupColumns    = "CONNECTOR_ADVANCED"
	GroupSnapshot   = "CONNECTOR_SNAPSHOT"
	GroupFilters    = "FILTERS"
	groupHeartbeat  = "ADVANCED_HEARTBEAT"
	GroupAdvanced   = "ADVANCED"
)

// Settings are those that every database connector has.
var Settings = &connect.Settings{Word: Word}

// Word writes the message for a bad setting as Debezium does.
func Word(key, _ string, err error) string {
	if err == nil {
		err = errors.New("A value is required") //nolint:staticcheck // Debezium's words
	}
	return fmt.Sprintf("The '%s' value is invalid: %v", key, err)
}

// Invalid reports a setting that parses and is wrong all the same.
func Invalid(key, format string, args ...any) connect.Problem {
	return connect.Problem{Key: key, Message: Word(key, "", fmt.Errorf(format, args...))}
}

var topicCharacters = regexp.MustCompile(`^[a-zA-Z0-9._-]*$`)

func checkTopicPart(name string) error {
	if !topicCharacters.MatchString(name) {
		return fmt.Errorf("%s has invalid format (only the underscore, hyphen, dot and alphanumeric characters are allowed)", name)
	}
	return nil
}

var (
	events = Settings.Group(GroupConnector)

	// TopicPrefix names the source, in topics and in offsets.
	TopicPrefix = events.String("topic.prefix").Required().Formerly("database.server.name").Check(checkTopicPart).
			Doc("The first part of every topic's name, and the source's name in events and offsets. Changing it starts the connector afresh.")
	tombstones = events.Bool("tombstones.on.delete").Default("true").
			Doc("Follow each delete with a record that has its key and no value, so that compaction can drop the key.")
	// SkippedOperations lists the kinds of change that are not published.
	SkippedOperations = events.List("skipped.operations").Default("t").Check(checkOperations).
				Doc("Changes that are not published: `c` (insert), `u`, `d`, `t` (truncate), or `none`.")
	truncateMode = events.Enum("truncate.handling.mode", "skip", "include").
			Doc("An old way to say whether `skipped.operations` holds `t`.")
	skipUnchanged = events.Bool("skip.messages.without.change").Default("false").
			Doc("Leave out an update that changes no captured column. It needs the whole old row.")
	extendedHeaders = events.Bool("extended.headers.enabled").Default("true").
			Doc("Give each change event the four `__debezium.context.*` headers.")
	transactionMetadata = events.Bool("provide.transaction.metadata").Default("false").
				Doc("Publish the start and end of each transaction, and number each event within its transaction.")

	// ProcessingFailures says what a change that gives no event does.
	ProcessingFailures = events.Enum("event.processing.failure.handling.mode", "fail", "warn", "skip").Default("fail").FormerValue("ignore", "skip").
				Doc("What a change that cannot be made an event does: `fail` the task, or be left out with a warning (`warn`) or without (`skip`).")
)

func checkOperations(ops []string) error {
	for _, op := range ops {
		switch {
		case op == "none" && len(ops) > 1:
			return errors.New("'none' cannot be specified with other skipped operation types")
		case !slices.Contains([]string{"none", "r", "c", "u", "d", "t"}, op):
			return fmt.Errorf("%s is no operation; use c, u, d, t or none", op)
		}
	}
	return nil
}

var (
	heartbeats = Settings.Group(groupHeartbeat)

	heartbeatInterval = heartbeats.Millis("heartbeat.interval.ms", connect.Int, 0).Default("0").
				Doc("How often to write to the heartbeat topic; 0 is never. The offset moves on without heartbeats too.")
	// heartbeatQuery is run with each heartbeat.
	heartbeatQuery = heartbeats.String("heartbeat.action.query").Doc("A statement to run on the database with each heartbeat.")

	snapshots = Settings.Group(GroupSnapshot)

	// SnapshotDelay is the pause before a snapshot.
	SnapshotDelay = snapshots.Millis("snapshot.delay.ms", connect.Long, 0).Default("0").Doc("How long to wait before a snapshot.")
	// StreamingDelay is the pause after a snapshot.
	StreamingDelay = snapshots.Millis("streaming.delay.ms", connect.Long, 0).Default("0").Doc("How long to wait between a snapshot and streaming.")

	advanced = Settings.Group(GroupAdvanced)

	maxRetries = advanced.Int("errors.max.retries", connect.Int, -1, math.MaxInt32).Default("-1").
			Doc("How often in a row to try again after losing the database; -1 is for ever.")
	maxRetryWait = advanced.Millis("retriable.restart.connector.wait.ms", connect.Long, 1).Default("10000").
			Doc("The longest pause between those tries. The first is 100 ms, and each is twice the last.")
	maxTables = advanced.Int("guardrail.collections.max", connect.Int, 0, math.MaxInt32).Default("0").
			Doc("How many tables the connector may capture; 0 is any number.")
	maxTablesAction = advanced.Enum("guardrail.collections.limit.action", "warn", "fail").Default("warn").
			Doc("What more tables than that do at start.")
)

// Transient marks err as worth trying again, as far as cfg allows.
func Transient(cfg connect.Config, err error) error {
	return &connect.TransientError{Err: err, MaxRetries: int(maxRetries.Get(cfg)), MaxWait: max(maxRetryWait.Get(cfg), time.Millisecond)}
}
