package supervisor

import (
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Snapshots tells of those that a task has taken since it was started on this worker.
func (s *Supervisor) Snapshots(u balance.Unit) ([]tabular.Snapshot, error) {
	t, err := s.taskOf(u)
	if t == nil {
		return nil, err
	}
	report := t.report()
	if meter, ok := report.Meter.(tabular.SnapshotMeter); ok {
		return meter.Snapshots(report.Reading, time.Now()), nil
	}
	return nil, nil
}
