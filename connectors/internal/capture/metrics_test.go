package capture

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"
)

func TestProgressOutgrowsItsEstimates(t *testing.T) {
	for name, c := range map[string]struct {
		snapshotProgress
		expected int64
		ratio    float64
	}{
		"by rows":              {snapshotProgress{estimates: []int64{10, 70}, done: 1, doneRows: 30, rows: 50}, 100, 0.5},
		"past the estimate":    {snapshotProgress{estimates: []int64{10}, rows: 50}, 50, 0.99},
		"by tables":            {snapshotProgress{estimates: []int64{10, 10, 10, -1}, done: 1, doneRows: 10, rows: 15}, 30, 0.25},
		"past an unknown":      {snapshotProgress{estimates: []int64{-1, 30}, done: 1, doneRows: 10, rows: 10}, 40, 0.25},
		"with no estimates":    {snapshotProgress{done: 2, doneRows: 10, rows: 12}, 12, 0},
		"with nothing to read": {snapshotProgress{state: snapshotCompleted}, 0, 1},
	} {
		if expected, ratio := c.snapshotProgress.expected(), c.snapshotProgress.ratio(); expected != c.expected || ratio != c.ratio {
			t.Errorf("%s: %v of %d rows, want %v of %d", name, ratio, expected, c.ratio, c.expected)
		}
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
