package supervisor

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
)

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
