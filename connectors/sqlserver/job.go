package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

var (
	jobStopped = &capture.Metric{Name: "spoor_source_capture_job_stopped", Help: "1 while SQL Server's capture job seems to have stopped."}
	captureAge = &capture.Metric{Name: "spoor_source_capture_age_seconds", Help: "Age of the newest LSN that SQL Server's capture job has recorded."}
)

const (
	longestWatch = 10 * time.Second
	// silentFactor times the timeout is longer than the job goes without recording an LSN,
	// which it does every five minutes in an idle database.
	silentFactor = 5
)

// A job is what is known of the capture job. A stopped one raises no error: the head
// just stands still, and the database's log grows.
type job struct {
	// moved is when the head last did, and watched when the scans were last looked at.
	moved, watched time.Time
	// hidden is set if the login may not see the scans.
	hidden  bool
	stalled error
	// ended is the end of a scan after the load's time. caughtUp is set once a later one has
	// found nothing, so that all of the load has been captured.
	ended    time.Time
	caughtUp bool
}

// A logScan is the job's latest look at the log. Empty ones in a row share one, whose end moves on.
type logScan struct {
	start, end    time.Time // end is zero while it runs
	empty, failed bool
}

// noteScan looks for proof that a scan began after a time, and found nothing.
func (j *job) noteScan(scan *logScan, c clock, until int64) {
	if scan == nil || scan.end.IsZero() || c.micros(scan.end) <= until {
		return
	}
	isLater := c.micros(scan.start) > until || !j.ended.IsZero() && scan.end.After(j.ended)
	j.caughtUp = j.caughtUp || isLater && scan.empty && !scan.failed
	j.ended = cmp.Or(j.ended, scan.end)
}

// silence returns for how long the job has shown no life, if that is too long. The head
// has stood still for the given time.
func silence(scan *logScan, h head, still, timeout time.Duration) (d time.Duration, tooLong bool) {
	if scan != nil && !scan.end.IsZero() && !scan.failed {
		d = h.age(scan.end)
		return d, min(d, still) > timeout
	}
	if d = still; !h.lsn.isZero() {
		d = h.age(h.at)
	}
	return d, still > timeout && d > silentFactor*timeout
}

// watchJob returns why the job seems to have stopped, if it does.
func (s *streamer) watchJob(ctx context.Context, idle bool) (stalled, err error) {
	j, now, timeout, metrics := &s.job, time.Now(), stallTimeout.Get(s.cfg), s.emitter.Metrics()
	defer func() { metrics.Flag(jobStopped, j.stalled != nil) }()
	if !s.head.lsn.isZero() {
		metrics.Value(captureAge).Store(int64(max(s.head.age(s.head.at), 0) / time.Second))
	}
	if !idle {
		j.moved, j.stalled = now, nil
		return nil, nil
	}
	isSuspect := now.Sub(j.moved) > timeout && now.Sub(j.watched) >= min(timeout/2, longestWatch)
	if !isSuspect && s.load.until == 0 {
		return j.stalled, nil
	}
	scan, err := s.lastScan(ctx)
	if err != nil {
		return nil, err
	}
	if j.noteScan(scan, s.head.clock, s.load.until); !isSuspect {
		return j.stalled, nil
	}
	j.watched = now
	switch d, tooLong := silence(scan, s.head, now.Sub(j.moved), timeout); {
	case !tooLong:
		j.stalled = nil
	case j.stalled == nil:
		cure, err := s.jobCure(ctx, scan)
		if err != nil {
			return nil, err
		}
		j.stalled = fmt.Errorf("the capture job of database %s has captured nothing since %s, so no change can be published and the database's log grows; %s",
			s.database.name, s.head.now.Add(-d).Format(time.RFC3339), cure)
		s.log.Warn("The capture job has stopped", "error", j.stalled)
	}
	return j.stalled, nil
}

// lastScan returns nil where there is none to see, as on a secondary.
func (s *streamer) lastScan(ctx context.Context) (*logScan, error) {
	if s.job.hidden {
		return nil, nil
	}
	row, err := s.db.First(ctx, tsql.LastScan)
	if conn.Refused(err) {
		s.job.hidden = true
		s.log.Warn("The login cannot see the capture job's scans, so it takes minutes longer to notice that the job has stopped, or has caught up with a snapshot",
			"error", err, "run", "GRANT VIEW DATABASE STATE TO "+tsql.Name(s.database.user))
		return nil, nil
	} else if row == nil {
		return nil, err
	}
	scan := &logScan{start: row.Time(0), end: row.Time(1), empty: row.Int(2) == 0, failed: row.Int(3) > 0}
	if scan.end.Before(scan.start) {
		scan.end = time.Time{}
	}
	return scan, err
}

func (s *streamer) jobCure(ctx context.Context, scan *logScan) (string, error) {
	const start = "run there: EXEC sys.sp_cdc_start_job @job_type = N'capture'"
	query := strings.ReplaceAll(cmp.Or(agentQuery.Get(s.cfg), tsql.AgentRuns), "#db", tsql.Name(s.database.name))
	switch {
	case scan != nil && scan.failed:
		query = tsql.LastError
	case s.database.isReadOnly:
		return "check that this replica is synchronizing, and on the primary " + start, nil
	case s.database.isAzure:
		return "Azure schedules it; check that the database is not paused, and run there: EXEC sys.sp_cdc_scan", nil
	}
	switch row, err := s.db.First(ctx, query); {
	case err != nil && !conn.Refused(err):
		return "", err
	case len(row) > 0 && query == tsql.LastError:
		return fmt.Sprintf("its scans fail with error %d; see there: SELECT * FROM sys.dm_cdc_errors", row.Int(0)), nil
	case len(row) > 0 && !row.Flag(0):
		return "SQL Server Agent is not running; start it", nil
	}
	return "check that SQL Server Agent runs, and " + start, nil
}
