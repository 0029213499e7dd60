package faults

import (
	"context"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
	"github.com/spoorcdc/spoor/offsets"
)

// A fixture is all that the checker knows of a kind of database.
type fixture struct {
	name string
	// halved has it take half of the faults and hits that the flags ask for.
	halved bool
	// clustered has three workers share the bank's connector and some neighbours,
	// and strikes the faults of a cluster in place of the others.
	clustered bool
	// loads has all faults strike inside parallel snapshots, of tables that are never altered.
	loads bool
	// reloads has all tables reloaded again and again, and strikes only while they are.
	reloads bool
	// shortSeed packs the most into the short run of make test.
	shortSeed uint64
	// start starts a server that gives up on a silent client within silenceLimit. If
	// there are two ways to set it up, one lane gets each, and the seed says which.
	start func(t testbed.T, variant bool) server
	// protocol must mark wire.BeginSnapshot and wire.StartStream.
	protocol wire.Protocol

	// overlaps is set if the stream may repeat what a snapshot has shown, within the load.
	overlaps bool

	// confirms is set if the connector lets the server discard its log. The
	// protocol then marks wire.Confirm too, and position reads a stored offset.
	confirms bool
	position func(offsets.Offset) uint64
}

func (f fixture) share(n int) int {
	if f.halved {
		return n / 2
	}
	return n
}

// A server is a database server that only one lane uses.
type server interface {
	Port() int
	Crash()
	// Restart shuts the server down cleanly if it is running, and starts it.
	Restart(testbed.T)
	newDatabase(testbed.T, *testbed.Kafka) database
}

// A database is an empty one, for the life of one connector.
type database struct {
	// connector has the connector's settings, with a topic.prefix that no other
	// has. The checker replaces database.port.
	connector map[string]string
	// source names its trail, if the topic.prefix alone does not.
	source string
	// topicStem is what precedes a table's name in that of its topic.
	topicStem string
	// otherTopics are those that the connector writes besides its tables' and its trail.
	otherTopics []string
	dialect     bank.Dialect
	// confirmed reads the position that the server holds to be confirmed. It is
	// called by one goroutine at a time.
	confirmed func(context.Context) (uint64, error)
}
