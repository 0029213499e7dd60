package tabular

import "time"

// A SnapshotMeter is a [connect.Meter] of a task that takes snapshots.
type SnapshotMeter interface {
	// Snapshots tells of the latest of each of the task's sources that has had one.
	// reading is as in [connect.Standing]. Any goroutine may call it.
	Snapshots(reading bool, now time.Time) []Snapshot
}

// A Snapshot is how far an initial snapshot has come.
type Snapshot struct {
	Task int `json:"task"`
	// Database is set if a task can have several.
	Database string `json:"database,omitempty"`
	// State is running, completed or interrupted.
	State string `json:"state"`
	// Resumed is set if it goes on from what an earlier run has saved.
	Resumed bool `json:"resumed"`
	Readers int  `json:"readers"`
	// Rows have been read, by earlier runs too. ExpectedRows adds the database's
	// estimate of the rest.
	Rows         int64 `json:"rows"`
	ExpectedRows int64 `json:"expected_rows"`
	// Ratio goes from 0 to 1.
	Ratio float64 `json:"ratio"`
	// Seconds and RowsPerSecond are those of this run.
	Seconds       float64 `json:"seconds"`
	RowsPerSecond float64 `json:"rows_per_second"`
	// SecondsLeft is nil if it cannot be estimated.
	SecondsLeft     *float64        `json:"seconds_left"`
	RemainingTables int             `json:"remaining_tables"`
	Tables          []SnapshotTable `json:"tables"`
}

// A SnapshotTable is one table's part in a [Snapshot].
type SnapshotTable struct {
	Name string `json:"name"`
	// State is waiting, reading or done; or kept, if an earlier run has finished it.
	State string `json:"state"`
	// Rows is 0 for a table that is kept.
	Rows int64 `json:"rows"`
	// EstimatedRows is nil if the database has no estimate.
	EstimatedRows *int64 `json:"estimated_rows"`
	// StartedAgain says why what an earlier run has read of it does not count.
	StartedAgain string `json:"started_again,omitempty"`
}
