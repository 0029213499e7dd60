// Package offsets holds source offsets in Kafka Connect's format.
//
// A connector names each log that it reads by a [Partition], and its place there
// by an [Offset]. It gives an [Entry] of the two with each batch, the worker
// stores that once Kafka has the batch, and the next task asks for it by the
// partition:
//
//	offsets.Entry{
//		Partition: offsets.Partition{"server": "shop"},
//		Offset:    offsets.Offset{"file": "binlog.000007", "pos": int64(4711)},
//	}
//
// That is all that a connector needs. The functions are for a tool that reads or
// writes the records of the offset topic itself; their bytes are Java's.
package offsets

// A Partition names one log of a source, such as {"server":"shop"}. Its values
// are those of an [Offset].
type Partition map[string]any

// An Offset is a position in a partition: a flat map whose values are nil,
// bool, string, int64 or float64. A whole number is always an int64.
type Offset map[string]any

// An Entry is the offset of one partition. A nil Offset removes it.
type Entry struct {
	Partition Partition `json:"partition"`
	Offset    Offset    `json:"offset"`
}
