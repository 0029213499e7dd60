package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// A worker that is frozen, or whose machine is gone, never hangs up, and the server
// keeps its slot for it until wal_sender_timeout. So each task marks its replication
// connection with a shared advisory lock, by which its successor knows it from any
// other client of the slot, and may end it.

// mark is the two keys of the task's lock.
func (t *task) mark() (class, object uint32) {
	sum := sha256.Sum256([]byte(t.out.Identity()))
	return binary.BigEndian.Uint32(sum[:]) >> 1, binary.BigEndian.Uint32(sum[4:]) >> 1
}

func (t *task) markReplication(ctx context.Context) {
	class, object := t.mark()
	if _, err := t.replication.Exec(ctx, fmt.Sprintf("SELECT pg_catalog.pg_try_advisory_lock_shared(%d, %d)", class, object)).ReadAll(); err != nil {
		t.log.Debug("Cannot mark the replication connection; after a crash, the slot is free only when the server gives up on it", "error", err)
	}
}

// evict ends the process that holds the slot, if that served this very task.
func (t *task) evict(ctx context.Context, holder int32) error {
	if err := t.out.CheckOwned(ctx); err != nil {
		return err
	}
	class, object := t.mark()
	ended, err := t.db.Exec(ctx, `
		SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_locks
		WHERE locktype = 'advisory' AND pid = $1 AND classid = $2 AND objid = $3 AND objsubid = 2`, holder, class, object)
	if err != nil {
		t.log.Warn("Cannot end the task's earlier connection, which still holds the slot", "process", holder, "error", err)
	} else if ended.RowsAffected() > 0 {
		t.log.Info("Ended the task's earlier connection, which still held the slot", "process", holder)
	}
	return nil
}
