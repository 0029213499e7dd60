package worker

import "time"

// Progress is what a task has done since it started. Times are in milliseconds since 1970.
type Progress struct {
	At         int64              `json:"at"`
	Started    int64              `json:"started"`
	Records    int64              `json:"records"`
	Bytes      int64              `json:"bytes"`
	LagSeconds float64            `json:"lag_seconds"`
	Trail      bool               `json:"trail"`
	Snapshots  []SnapshotProgress `json:"snapshots"`
}

// SnapshotProgress is a [tabular.Snapshot] without its list of tables.
type SnapshotProgress struct {
	Database        string   `json:"database,omitempty"`
	State           string   `json:"state"`
	Ratio           float64  `json:"ratio"`
	Rows            int64    `json:"rows"`
	ExpectedRows    int64    `json:"expected_rows"`
	RowsPerSecond   float64  `json:"rows_per_second"`
	SecondsLeft     *float64 `json:"seconds_left"`
	Tables          int      `json:"tables"`
	RemainingTables int      `json:"remaining_tables"`
}

// TaskProgress is the [Progress] of one task.
type TaskProgress struct {
	TaskID
	Progress
}

// Progress tells of the tasks that this worker has started.
func (w *Worker) Progress() []TaskProgress {
	all, now := []TaskProgress{}, time.Now()
	for _, r := range w.supervisor.Tasks() {
		p := Progress{
			At: now.UnixMilli(), Started: r.Started.UnixMilli(), Records: r.Written, Bytes: r.Bytes, LagSeconds: r.Lag.Seconds(), Trail: r.Trail,
			Snapshots: []SnapshotProgress{},
		}
		for _, s := range r.Snapshots(now) {
			p.Snapshots = append(p.Snapshots, SnapshotProgress{
				s.Database, s.State, s.Ratio, s.Rows, s.ExpectedRows, s.RowsPerSecond, s.SecondsLeft, len(s.Tables), s.RemainingTables,
			})
		}
		all = append(all, TaskProgress{TaskID{r.Connector, r.ID}, p})
	}
	return all
}
