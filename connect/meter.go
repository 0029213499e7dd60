package connect

import (
	"context"
	"time"
)

// A Meter holds a task's own metrics. It outlasts the task's attempts, so its
// counters go on after a reconnection, and it still answers when the task has
// failed. A task gets it from [Output.Meter].
type Meter interface {
	// Measure is called for each scrape, from any goroutine. It returns soon after
	// ctx is done, without the samples that would take longer.
	Measure(ctx context.Context, task Standing) []Sample
}

// A Standing is what the worker knows of a task when it is measured.
type Standing struct {
	Connector string
	Task      int
	// Reading is set during an attempt, and Connected if that has reported that
	// nothing holds it up.
	Reading, Connected bool
	// Queued is the bytes of the batches on their way to Kafka, out of QueueLimit.
	Queued, QueueLimit int64
	// Now is the time of the measurement.
	Now time.Time
}

// A Sample is the value of one series, in Prometheus's terms. It is a counter if
// its name ends in "_total". Samples of one name have the same help.
type Sample struct {
	Name, Help string
	Labels     map[string]string
	Value      float64
}
