package capture

import "github.com/spoorcdc/spoor/connect"

var (
	configuredData    = snapshots.Bool("snapshot.mode.configuration.based.snapshot.data").Default("false").Doc("For `configuration_based`: read the tables at every start.")
	configuredStream  = snapshots.Bool("snapshot.mode.configuration.based.start.stream").Default("false").Doc("For `configuration_based`: stream.")
	configuredRecover = snapshots.Bool("snapshot.mode.configuration.based.snapshot.on.data.error").Default("false").
				Doc("For `configuration_based`: start afresh when the stored position is gone.")
)

// A Mode is what snapshot.mode wants of a start.
type Mode struct {
	Streams bool
	// Snapshots is set if a start with no offset reads the tables, and Always if
	// every start does.
	Snapshots, Always bool
	// Recovers starts afresh after a gap.
	Recovers bool
}

// ModeOf reads a value of snapshot.mode.
func ModeOf(cfg connect.Config, name string) Mode {
	if name == "configuration_based" {
		return Mode{Streams: configuredStream.Get(cfg), Snapshots: configuredData.Get(cfg), Always: configuredData.Get(cfg), Recovers: configuredRecover.Get(cfg)}
	}
	return Mode{Streams: name != "initial_only", Snapshots: name != "no_data" && name != "recovery", Always: name == "always", Recovers: name == "when_needed"}
}
