package sqlserver

import (
	"context"
	"errors"
	"fmt"
)

// A start is how a reader begins.
type start struct {
	// rows is set if the tables are read.
	rows bool
	// resume is where the stream goes on. If it is nil, the stream starts at the head.
	resume *storedOffset
	// afresh is set if readers of the trail cannot go on from where they are.
	afresh bool
}

func (r *reader) decide(ctx context.Context, o *storedOffset) (start, error) {
	m := r.mode
	fresh := start{rows: m.Snapshots, afresh: true}
	switch {
	case o == nil && snapshotMode.Get(r.cfg) == "recovery":
		return start{}, errors.New("snapshot.mode=recovery goes on from an offset, and the connector has none; set it to initial or no_data")
	case o == nil, !m.Streams && (o.snapshotting || m.Always):
		return fresh, nil
	case o.snapshotting && !m.Snapshots:
		r.log.Warn("The connector stopped during its snapshot, and snapshot.mode now allows none, so the topics lack rows")
		return fresh, nil
	case !m.Streams:
		return start{resume: o}, nil
	}
	err := r.resume(ctx, o.position)
	if lost, ok := errors.AsType[gap](err); ok && (m.Recovers || m.Always || o.snapshotting) {
		if fresh.rows {
			r.log.Warn("Reading the tables again. Rows that were deleted meanwhile stay in the topics", "because", string(lost))
		} else {
			r.log.Warn("Going on as the settings ask, although changes have been missed", "because", string(lost))
		}
		return fresh, nil
	}
	// A snapshot keeps the offset's position too: only the stream from there has the
	// deletes of rows that were published before.
	next := start{rows: o.snapshotting || m.Always, resume: o, afresh: m.Always && !o.snapshotting || o.reordered}
	if next.afresh {
		o.position, o.load = o.whole(), load{}
	}
	return next, err
}

// resume makes sure that the server has all that follows a position.
func (r *reader) resume(ctx context.Context, p position) error {
	h, list, err := r.readCapture(ctx)
	if err == nil {
		err = r.checkHead(h, p.next)
	}
	if err == nil {
		_, err = r.admitAll(ctx)
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, list, p.next)
}

// checkHead refuses a log that ends before the position, as after a restore or a forced
// failover. Its new changes would be skipped until it had grown that far again.
func (r *reader) checkHead(h head, next lsn) error {
	if !h.lsn.next().isBefore(next) {
		return nil
	}
	why := fmt.Sprintf("the offset is at %v, and the database has captured only up to %v", next.previous(), h.lsn)
	if r.database.isReadOnly {
		return startOver{errors.New("waiting for the replica to catch up: " + why)}
	}
	return gap(why + ", as after a restore, a forced failover, or enabling CDC anew")
}
