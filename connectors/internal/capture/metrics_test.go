package capture

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"
)

func TestProgressOutgrowsItsEstimates(t *testing.T) {
	table := func(state TableState, rows, estimate int64) TableOutlook {
		return TableOutlook{State: state, Rows: rows, Estimate: estimate}
	}
	for name, c := range map[string]struct {
		tables      []TableOutlook
		kept, now   int64 // rows of kept tables, and those of this run's ten seconds
		expected    int64
		ratio, left float64
	}{
		"by rows":           {[]TableOutlook{table(TableDone, 30, 10), table(TableReading, 20, 70)}, 0, 50, 100, 0.5, 10},
		"past the estimate": {[]TableOutlook{table(TableReading, 50, 10)}, 0, 50, 50, 0.99, -1},
		"by tables":         {[]TableOutlook{table(TableDone, 10, 10), table(TableReading, 5, 10), table(TableWaiting, 0, 10), table(TableWaiting, 0, -1)}, 0, 15, 30, 0.25, -1},
		"past an unknown":   {[]TableOutlook{table(TableDone, 10, -1), table(TableWaiting, 0, 30)}, 0, 10, 40, 0.25, 30},
		"side by side":      {[]TableOutlook{table(TableReading, 10, 40), table(TableReading, 10, 40)}, 0, 20, 80, 0.25, 30},
		"resumed":           {[]TableOutlook{table(TableKept, 0, 99), table(TableReading, 35, 60)}, 40, 5, 100, 0.75, 50},
		"before any row":    {[]TableOutlook{table(TableWaiting, 0, 10)}, 0, 0, 10, 0, -1},
	} {
		p := snapshotProgress{Outlook: Outlook{Tables: c.tables, KeptRows: c.kept}, state: snapshotRunning, began: second(0), rows: c.now}
		r, left := p.report(second(10)), -1.0
		if r.SecondsLeft != nil {
			left = *r.SecondsLeft
		}
		if r.ExpectedRows != c.expected || r.Ratio != c.ratio || left != c.left {
			t.Errorf("%s: %v of %d rows and %v s left, want %v of %d and %v", name, r.Ratio, r.ExpectedRows, left, c.ratio, c.expected, c.left)
		}
	}
	if r := (&snapshotProgress{state: snapshotCompleted}).report(second(0)); r.Ratio != 1 {
		t.Errorf("with nothing to read, the ratio ends at %v", r.Ratio)
	}
}

func TestAProbeSparesItsServer(t *testing.T) {
	var r retainedLog
	var calls int64
	var failure error
	r.setProbe(func(context.Context) (int64, error) { calls++; return calls, failure }, slog.New(slog.DiscardHandler))
	expect := func(what string, at time.Time, wantCalls int64, wantKnown bool) {
		t.Helper()
		if bytes, known := r.measure(t.Context(), at); calls != wantCalls || known != wantKnown || known && bytes != calls {
			t.Errorf("%s: %d bytes, known %v, after %d calls", what, bytes, known, calls)
		}
	}
	expect("at first", second(0), 1, true)
	expect("soon after", second(4), 1, true)
	failure = errors.New("wrong password")
	expect("when it fails", second(5), 2, false)
	expect("within the longer pause", second(14), 2, false)
	expect("after it", second(15), 3, false)
	failure = nil
	expect("within a yet longer one", second(34), 3, false)
	expect("when it works again", second(35), 4, true)
	expect("at the usual pace", second(40), 5, true)
}

func second(n int64) time.Time { return time.Unix(1e9+n, 0) }
