package supervisor

import (
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Snapshots tells of those that a task has taken since it was started on this worker.
func (s *Supervisor) Snapshots(u balance.Unit) ([]tabular.Snapshot, error) {
	s.mu.Lock()
	r := s.runners[u.Connector][u.Task]
	s.mu.Unlock()
	if r == nil {
		return nil, ErrNotOwned
	}
	if t := r.task.Load(); t != nil {
		report := t.report()
		if meter, ok := report.Meter.(tabular.SnapshotMeter); ok {
			return meter.Snapshots(report.Reading, time.Now()), nil
		}
	}
	return nil, nil
}
