package postgres

import (
	"github.com/jackc/pglogrepl"

	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
)

// An lsn is a place in the write-ahead log. Zero is none.
type lsn = pglogrepl.LSN

// A mark names one change within its transaction. There, LSNs never fall, but
// they repeat: a COPY logs many rows at one, and a logical message has that of
// the change after it.
type mark struct {
	lsn  lsn
	kind pgoutput.Kind
	// ordinal counts the row changes at lsn so far, before any filter.
	ordinal int64
}

// notAfter holds for every change up to the one that other names, as long as
// that one has not been met.
func (m mark) notAfter(other mark) bool {
	return m.lsn < other.lsn || m.lsn == other.lsn && m.ordinal <= other.ordinal
}

func (m mark) is(other mark) bool {
	return m.lsn == other.lsn && m.ordinal == other.ordinal && (m.kind == pgoutput.KindMessage) == (other.kind == pgoutput.KindMessage)
}

// A position says what has been published. Only commits are ordered by LSN, so
// a change's own LSN never tells, across transactions, whether it was.
type position struct {
	// Every transaction whose commit record starts before boundary is
	// published, and streaming from it gives all others.
	boundary lsn
	// last, unless its lsn is zero, is the latest published change of the first
	// of those others, xid.
	xid  uint32
	last mark
	// commitAt, if it is known, is where the commit record of xid starts.
	commitAt lsn
	// whole, unless its lsn is zero, is the latest published change after which
	// the transaction is known to have no other at the same LSN.
	whole mark
}

func (p position) inTransaction() bool { return p.last.lsn != 0 }

// reach is the end of the log that the published changes depend on.
func (p position) reach() lsn {
	if p.inTransaction() && p.commitAt != 0 {
		return p.commitAt + 1
	}
	return p.boundary
}

// A tracker follows the stream from a position, and tells the changes that the
// server sends again from those that are new.
type tracker struct {
	position
	open     bool // between BEGIN and COMMIT
	current  mark
	skipping bool // the open transaction has not yet passed last
}

// begin opens a transaction, and reports whether part of it is published.
func (t *tracker) begin(xid uint32, commitAt lsn) (resumed bool) {
	t.skipping = t.inTransaction() && t.xid == xid
	if !t.skipping {
		t.position = position{boundary: t.boundary, xid: xid}
	}
	t.open, t.current, t.commitAt = true, mark{}, commitAt
	return t.skipping
}

// arrive takes note of the next change, and reports whether it is published
// already. If not, the position does not include it until publish.
func (t *tracker) arrive(at lsn, kind pgoutput.Kind) (published bool) {
	if at != t.current.lsn {
		t.current = mark{lsn: at}
	}
	if t.current.kind = kind; kind != pgoutput.KindMessage {
		t.current.ordinal++
	}
	if t.skipping && t.current.notAfter(t.last) {
		t.skipping = !t.current.is(t.last)
		return true
	}
	t.skipping = false
	if at != t.last.lsn {
		t.whole = t.last
	}
	return false
}

// publish moves the position past the change that arrived last.
func (t *tracker) publish() { t.last = t.current }

// commit closes the open transaction, whose commit record ends at end.
func (t *tracker) commit(end lsn) {
	t.position = position{boundary: end, xid: t.xid}
	t.open, t.skipping = false, false
}

// idle moves the boundary to where the server has read, and reports whether
// that is further. Inside a transaction that would pass changes still to come,
// and before one that is partly published it would forget that part.
func (t *tracker) idle(at lsn) bool {
	if t.open || t.inTransaction() || at <= t.boundary {
		return false
	}
	t.boundary = at
	return true
}
