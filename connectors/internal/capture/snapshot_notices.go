package capture

import (
	"strconv"
	"strings"
)

// snapshotNotices tell of a snapshot at a task's start.
type snapshotNotices struct {
	emitter *Emitter
	tables  []TableOutlook
	all     string
	started bool
}

func (n *snapshotNotices) notify(kind string, data ...string) {
	n.emitter.Notify(Notification{Aggregate: InitialSnapshot, Type: kind, Data: data})
}

// start waits for the first table or the end, since a snapshot's first batch has no records.
func (n *snapshotNotices) start() {
	if n.started {
		return
	}
	names := make([]string, len(n.tables))
	for i, t := range n.tables {
		names[i] = t.Name
	}
	n.started, n.all, n.emitter.notifier.sawSnapshot = true, strings.Join(names, ","), true
	if n.notify("STARTED"); len(names) > 0 {
		n.notify("DATA_COLLECTIONS_RESOLVED", "data_collections", n.all)
	}
}

func (n *snapshotNotices) startTable(table int) {
	n.start()
	n.notify("IN_PROGRESS", "current_collection_in_progress", n.tables[table].Name, "data_collections", n.all)
}

func (n *snapshotNotices) endTable(table int, rows int64) {
	n.notify("TABLE_SCAN_COMPLETED", "scanned_collection", n.tables[table].Name, "data_collections", n.all, "total_rows_scanned", strconv.FormatInt(rows, 10), "status", "SUCCEEDED")
}

func (n *snapshotNotices) complete() {
	n.start()
	n.notify("COMPLETED")
}

// HasSnapshotted reports whether this attempt has taken a snapshot.
func (e *Emitter) HasSnapshotted() bool { return e.notifier.sawSnapshot }
