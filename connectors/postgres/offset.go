package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/offsets"
)

// Debezium's keys.
const (
	keyLSN          = "lsn"
	keyProcessed    = "lsn_proc"
	keyCommit       = "lsn_commit"
	keyOrdinal      = "lsn_events_processed"
	keyXID          = "txId"
	keyMicros       = "ts_usec"
	keyKind         = "messageType"
	keySnapshot     = "snapshot"
	keyLastRecord   = "last_snapshot_record"
	keySnapshotDone = "snapshot_completed"
)

// spoor's keys, which Debezium ignores.
const (
	keyExactLSN     = "spoor_lsn"
	keyExactOrdinal = "spoor_ordinal"
	keyExactKind    = "spoor_type"
	keyCommitAt     = "spoor_commit_lsn"
	keyLoadEnd      = "spoor_load_end"
	keySystem       = "spoor_system_id"
	keyTimeline     = "spoor_timeline"
)

var kindNames = map[pgoutput.Kind]string{
	pgoutput.KindBegin: "BEGIN", pgoutput.KindCommit: "COMMIT", pgoutput.KindInsert: "INSERT", pgoutput.KindUpdate: "UPDATE",
	pgoutput.KindDelete: "DELETE", pgoutput.KindTruncate: "TRUNCATE", pgoutput.KindMessage: "MESSAGE",
}

// A lineage says whose log a position is in. Either part may be unknown.
type lineage struct {
	system   string
	timeline int64
}

func (l lineage) offset(micros int64) offsets.Offset {
	o := offsets.Offset{keyMicros: micros, keySystem: l.system}
	if l.timeline != 0 {
		o[keyTimeline] = l.timeline
	}
	return o
}

// snapshotOffset is for the rows of a snapshot after which the stream will
// start at from.
func (l lineage) snapshotOffset(from lsn, xid, micros int64, done bool) offsets.Offset {
	o := l.offset(micros)
	o[keyLSN], o[keySnapshot], o[keyLastRecord], o[keySnapshotDone] = int64(from), "INITIAL", done, done
	if xid != 0 {
		o[keyXID] = xid
	}
	return o
}

// streamOffset writes a position so that Debezium can resume from it too.
//
// Debezium skips all changes at the LSN of its offset, unless it has counted
// more than one there. So its keys get the latest LSN that is published whole,
// and spoor's own get the exact place.
func (l lineage) streamOffset(p position, micros int64) offsets.Offset {
	o := l.offset(micros)
	at, kind := p.boundary, pgoutput.KindCommit
	if p.whole.lsn != 0 {
		at, kind = p.whole.lsn, p.whole.kind
	}
	o[keyLSN], o[keyProcessed], o[keyCommit], o[keyKind] = int64(at), int64(at), int64(p.boundary), kindNames[kind]
	if p.xid != 0 {
		o[keyXID] = int64(p.xid)
	}
	if p.inTransaction() {
		o[keyExactLSN], o[keyExactOrdinal], o[keyExactKind] = int64(p.last.lsn), p.last.ordinal, kindNames[p.last.kind]
		o[keyCommitAt] = int64(p.commitAt)
	}
	return o
}

// A storedOffset is an offset that spoor, Debezium or a user has written.
type storedOffset struct {
	position
	lineage
	lastCommit lsn // for source.sequence
	micros     int64
	// snapshotting is set while the initial snapshot is unfinished.
	snapshotting bool
	progress     string // of that snapshot
	// loadEnd is the point at which the last run of a snapshot read, until the
	// stream has passed it.
	loadEnd lsn
	// unsure is set inside the first transaction that Debezium streamed. Its
	// changes may lie before the slot's position without any being lost, so only
	// its turning up first in the stream shows that there is no gap.
	unsure bool
}

// parseOffset returns nil for no offset.
func parseOffset(o offsets.Offset) (*storedOffset, error) {
	if o == nil {
		return nil, nil
	}
	r := offsetReader{capture.OffsetReader{Offset: o}}
	own, processed, commit := r.lsn(keyLSN), r.lsn(keyProcessed), r.lsn(keyCommit)
	at, kind := cmp.Or(processed, own), r.kind(keyKind)
	s := &storedOffset{
		// No transaction commits between the last commit and a change of the next one.
		position:   position{boundary: max(at, commit), xid: uint32(r.Number(keyXID))},
		lineage:    lineage{system: r.Text(keySystem), timeline: r.Number(keyTimeline)},
		lastCommit: cmp.Or(commit, processed),
		micros:     r.Number(keyMicros),
		loadEnd:    r.lsn(keyLoadEnd),
	}
	exact := mark{lsn: r.lsn(keyExactLSN), ordinal: r.Number(keyExactOrdinal), kind: r.kind(keyExactKind)}
	_, hasXID := o[keyXID]
	switch {
	case !hasXID:
	case exact.lsn != 0 && (exact.lsn >= at || kind == pgoutput.KindCommit):
		if s.last, s.commitAt = exact, r.lsn(keyCommitAt); kind != pgoutput.KindCommit {
			s.whole = mark{lsn: at, kind: kind}
		}
	case processed == 0 || kind == pgoutput.KindCommit || kind == 0 && (commit == 0 || commit == processed):
	default:
		s.last, s.unsure = mark{lsn: at, kind: kind}, commit == 0
		// These leave lsn_proc behind, perhaps at the last commit, which can lie
		// after changes of this transaction that are still to come.
		if kind == pgoutput.KindBegin || kind == pgoutput.KindMessage || kind == pgoutput.KindTruncate {
			s.last.lsn = own
		}
		// Otherwise Debezium stopped before the first change at this LSN, or
		// among the tables of one TRUNCATE, or is too old to say.
		if kind != 0 && kind != pgoutput.KindBegin && kind != pgoutput.KindMessage && own == processed {
			s.last.ordinal = max(r.Number(keyOrdinal), 1)
		}
	}
	switch o[keySnapshot] {
	case "INITIAL", "true", true:
		s.snapshotting = !r.Flag(keySnapshotDone) && !r.Flag(keyLastRecord)
		s.progress = snapshot.SavedIn(o)
	}
	if r.Err == nil && at == 0 {
		r.Err = errors.New(`the offset has no position; it needs "lsn", a number such as SELECT '0/1A2B3C4'::pg_lsn - '0/0' gives`)
	}
	return s, r.Err
}

type offsetReader struct{ capture.OffsetReader }

func (r *offsetReader) lsn(key string) lsn {
	n := r.Number(key)
	if n < 0 {
		r.Err = fmt.Errorf("the offset's %q is %d; an LSN lies between 0 and %d", key, n, int64(math.MaxInt64))
	}
	return lsn(n)
}

// kind is 0 for a name that marks no change, such as NOOP.
func (r *offsetReader) kind(key string) pgoutput.Kind {
	name := r.Text(key)
	for kind, known := range kindNames {
		if name == known {
			return kind
		}
	}
	return 0
}
