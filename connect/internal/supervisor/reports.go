package supervisor

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// A TaskReport tells of one task that this worker has.
type TaskReport struct {
	Connector string
	ID        int
	Waiting   bool
	Started   time.Time
	pipeline.Stats
}

// Tasks reports on each task.
func (s *Supervisor) Tasks() (reports []TaskReport) {
	s.mu.Lock()
	var tasks []*task
	for _, runners := range s.runners {
		for _, r := range runners {
			if t := r.task.Load(); t != nil {
				tasks = append(tasks, t)
			}
		}
	}
	s.mu.Unlock()
	for _, t := range tasks {
		reports = append(reports, t.report())
	}
	return reports
}

// Snapshots tells of the latest of each of the task's sources that has had one.
func (r TaskReport) Snapshots(now time.Time) []tabular.Snapshot {
	meter, ok := r.Meter.(tabular.SnapshotMeter)
	if !ok {
		return nil
	}
	snapshots := meter.Snapshots(r.Reading, now)
	for i := range snapshots {
		snapshots[i].Task = r.ID
	}
	return snapshots
}

// Snapshots tells of those that a task has taken since it was started on this worker.
func (s *Supervisor) Snapshots(u balance.Unit) ([]tabular.Snapshot, error) {
	t, err := s.taskOf(u)
	if t == nil {
		return nil, err
	}
	return t.report().Snapshots(time.Now()), nil
}

// A TableReport tells what a task has published of each table.
type TableReport struct {
	Started time.Time
	Tables  []pipeline.TableCount
	// Complete is set if the source has listed its tables.
	Complete bool
}

// Tables answers in any state of a task that this worker owns.
func (s *Supervisor) Tables(ctx context.Context, u balance.Unit) (report TableReport, _ error) {
	t, err := s.taskOf(u)
	if t == nil {
		return report, err
	}
	t.mu.Lock()
	pipe := t.pipe
	t.mu.Unlock()
	if report.Started = t.started; pipe != nil {
		report.Tables, report.Complete = pipe.TableCounts(ctx)
	}
	for i := range report.Tables {
		report.Tables[i].Problem = t.scope.Redact(report.Tables[i].Problem)
	}
	return report, nil
}
