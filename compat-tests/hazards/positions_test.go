package hazards

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	createPublication = "CREATE PUBLICATION dbz_publication FOR ALL TABLES"
	createSlot        = "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')"
	dropSlot          = "SELECT pg_drop_replication_slot(current_database())"
	advanceSlot       = "SELECT pg_replication_slot_advance(current_database(), pg_current_wal_lsn())"

	// theSlot and theSender end a query about the rig's slot and the process that streams from it.
	theSlot   = " FROM pg_replication_slots WHERE slot_name = current_database()"
	theSender = " FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = current_database()"
)

// logEnd is a position after every commit so far.
func (r *rig) logEnd() int64 {
	r.Helper()
	return testbed.Query[int64](r, r.db, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint")
}

// confirmed is the position before which the server may discard its log.
func (r *rig) confirmed() int64 {
	r.Helper()
	return testbed.Query[int64](r, r.db, "SELECT (confirmed_flush_lsn - '0/0')::bigint"+theSlot)
}

// stored is the position before which the stored offset says that every commit
// is published. It is 0 until the stream has stored one.
func (r *rig) stored() int64 {
	r.Helper()
	var reply struct {
		Offsets []struct {
			Offset struct {
				Commit int64 `json:"lsn_commit"`
			}
		}
	}
	r.Worker.Do(r, http.MethodGet, r.Path("/offsets"), nil).Decode(r, &reply)
	if len(reply.Offsets) == 0 {
		return 0
	}
	return reply.Offsets[0].Offset.Commit
}

// catchUp waits until all that has been committed is published.
func (r *rig) catchUp() {
	r.Helper()
	r.awaitStored(r.flushedMark())
}

// flushedMark writes a commit that nothing captures, so that the offset has
// somewhere to move, and returns a position after it.
func (r *rig) flushedMark() int64 {
	r.Helper()
	r.sql("COMMENT ON SCHEMA public IS '" + testbed.UniqueName("mark") + "'")
	return r.logEnd()
}

func (r *rig) awaitStored(position int64) {
	r.Helper()
	r.Await(func() error {
		if stored := r.stored(); stored < position {
			return fmt.Errorf("the offset is at %d, want %d", stored, position)
		}
		return nil
	})
}

// awaitReports waits until the server has had n more reports from the connector.
func (r *rig) awaitReports(n int) {
	r.Helper()
	last := time.Now()
	for range n {
		r.db.Await(r, "SELECT reply_time > $1"+theSender, last)
		last = testbed.Query[time.Time](r, r.db, "SELECT reply_time"+theSender)
	}
}

func (r *rig) senderPID() int {
	r.Helper()
	return testbed.Query[int](r, r.db, "SELECT pid"+theSender)
}

func (r *rig) patchOffset(offset map[string]any) testbed.Reply {
	r.Helper()
	entry := map[string]any{"partition": map[string]string{"server": r.name}, "offset": offset}
	return r.Checked(http.MethodPatch, r.Path("/offsets"), map[string]any{"offsets": []any{entry}})
}
