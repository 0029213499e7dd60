package connect

import "context"

// A Target is an [Output] that lets a task look after the topics that it writes to, as
// the worker's does. A task needs it if it chooses its records' partitions.
type Target interface {
	// PrepareTopic creates a topic if it is missing, adds any partitions that it lacks,
	// and returns its id. It comes before the attempt's first record for the topic.
	PrepareTopic(ctx context.Context, t Topic) (id [16]byte, err error)
	// FilledPartitions returns those of a topic's partitions that are not empty.
	FilledPartitions(ctx context.Context, topic string) ([]int32, error)
	// IsWorkers reports whether the worker keeps its own state in a topic.
	IsWorkers(topic string) bool
}

// A Topic is what a task needs of one.
type Topic struct {
	Name string
	// Partitions is the least number.
	Partitions int32
	// Configs is called only to create it. The connector's topic.creation settings prevail.
	Configs func() (map[string]string, error)
	// Journal is set for a topic that must keep each of its records, which have no keys. Only
	// the replication factor comes from those settings, and it is an error if it is compacted.
	Journal bool
}
