package snapshot

import (
	"slices"
	"strings"
	"testing"
)

// killAndGoOn kills the worker inside a table, changes the tables, and has another take over.
func killAndGoOn(t *testing.T, server string, exactlyOnce bool) {
	t.Parallel()
	r := newRig(t, server, exactlyOnce)
	early, long := r.create("early", byNumber, 20), r.create("lengthy", byNumber, 1200)
	r.create("vacant", byNumber, 0)
	owner := r.startWorker()
	r.Submit()
	r.awaitRows(long, 150)
	if strings.HasSuffix(r.Worker.URL, r.Worker.Status(t, r.Connector.Name).Tasks[0].WorkerID) {
		r.Worker, owner = owner, r.Worker
	}
	if p := r.progress(); p.State != "running" || p.Readers != 2 || p.Rows < 150 || p.Rows >= 1200 || p.RowsPerSecond <= 0 || p.Tables[1].State != "reading" {
		t.Errorf("another worker tells of the snapshot as %+v", p)
	}
	owner.Kill(t)
	r.churn(early, 2)
	r.churn(long, 25)
	r.link.Cut() // so that the last run begins after these changes
	r.link.Resume()

	earlyFold, longFold := r.folded(early), r.folded(long)
	// At least once, only what followed the stored offset comes again. A busy machine may add a run or two.
	if again := earlyFold.rereads() + longFold.rereads(); again > 3*30 || exactlyOnce && again > 0 {
		t.Errorf("%d rows were read again", again)
	}
	if marks := slices.Compact(longFold.marks); !slices.Equal(marks, []string{"first_in_data_collection", "true", "last"}) {
		t.Errorf("the marks are %v", marks)
	}
	if p := r.progress(); p.State != "completed" || !p.Resumed || p.Ratio != 1 || p.Tables[0].State != "kept" || p.RemainingTables != 0 {
		t.Errorf("the snapshot ends as %+v", p)
	}
	r.checkLoad()
}

func TestK9AKilledSnapshotGoesOnWhereItStopped(t *testing.T) { killAndGoOn(t, "postgres", true) }
