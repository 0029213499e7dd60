package capture

import (
	"math"

	"github.com/spoorcdc/spoor/connect"
)

var (
	// SnapshotThreads is the number of a snapshot's readers.
	SnapshotThreads = snapshots.Int("snapshot.max.threads", connect.Int, 1, 256).Default("1").
			Doc("How many connections read a snapshot side by side. They share the tables, and the key ranges inside each.")
	// SnapshotCheckpoint is the most rows between two stored offsets of a snapshot.
	SnapshotCheckpoint = snapshots.Int("snapshot.checkpoint.rows", connect.Long, 1, math.MaxInt64).Default("500000").
				Doc("After at most this many rows, a snapshot waits until its progress is stored. Progress is also stored with every offset in between.")

	wholeTables = snapshots.Bool("legacy.snapshot.max.threads").Default("false").
			Doc("Read each table with one query, in the order in which it is stored. An interrupted snapshot then starts the unfinished tables again.")
	wholeTablesToo = snapshots.Bool("internal.legacy.snapshot.max.threads").Default("false").Doc("Another name for `legacy.snapshot.max.threads`.")
)

// ReadsWholeTables reports whether a snapshot must not read by key ranges.
func ReadsWholeTables(cfg connect.Config) bool {
	return wholeTables.Get(cfg) || wholeTablesToo.Get(cfg)
}
