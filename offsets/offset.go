// Package offsets holds source offsets in Kafka Connect's format: the types
// that connectors use, and the records of the offset topic.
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
