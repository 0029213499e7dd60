package connect

import (
	"context"

	"github.com/spoorcdc/spoor/offsets"
)

// A Leaver is a [Connector] that leaves more behind than its offsets and its
// trail when it is deleted.
type Leaver interface {
	// Remains lists it, and changes nothing. If the source does not answer, it
	// lists what may be there. others are the cluster's other connectors of this
	// class, whose configurations need not be valid.
	Remains(ctx context.Context, cfg Config, others []Config) []Remnant
}

// A Remnant is one thing that outlives a connector.
type Remnant struct {
	// Name is as in "replication slot debezium".
	Name string
	// Note says what it costs and how to remove it, or why it must stay.
	Note string
	// Grows is set if it harms the source for as long as it is left.
	Grows bool
	// InKafka is set if it is there, and not in the source.
	InKafka bool
	// Remove is nil if a purge leaves it. It gets the offsets of the stopped
	// connector, and returns false if those do not show it to be that connector's.
	// An error ends the purge, which can be repeated.
	Remove func(ctx context.Context, stored []offsets.Entry) (removed bool, err error)
}
