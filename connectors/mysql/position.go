package mysql

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
	"github.com/spoorcdc/spoor/offsets"
)

// A position says exactly what has been published: every transaction before a
// place in the log, and perhaps a part of the one that starts there.
type position struct {
	binlog.Position
	// gtids is nil unless it holds every transaction before that place. It then
	// stands for the place on any server.
	gtids *gtid.Set

	partial bool
	done    mark // the last of that part
	// inherited is set if Debezium published the part.
	inherited bool
	// prepared is set if done counts in the XA transaction that this one commits.
	prepared bool
}

// A mark is a place in a transaction: so many rows of one of its events, which
// count from its BEGIN.
type mark struct{ event, rows int64 }

const wholeEvent = math.MaxInt64

func (m mark) compare(n mark) int {
	return cmp.Or(cmp.Compare(m.event, n.event), cmp.Compare(m.rows, n.rows))
}

// whole leaves the part out.
func (p position) whole() position { return position{Position: p.Position, gtids: p.gtids} }

// splitFile gives the base name of a binlog file, and its number.
func splitFile(file string) (base string, number uint64) {
	i := strings.LastIndexByte(file, '.')
	number, _ = strconv.ParseUint(file[i+1:], 10, 64)
	return file[:max(i, 0)], number
}

// comparePlaces orders two places in one server's log.
func comparePlaces(p, q binlog.Position) int {
	if p.File == q.File {
		return cmp.Compare(p.Offset, q.Offset)
	}
	_, a := splitFile(p.File)
	_, b := splitFile(q.File)
	return cmp.Compare(a, b)
}

// commitAt gives the trail's form of a place.
func commitAt(generation uint16, p binlog.Position) (offsets.Commit, error) {
	const offsetBits = 40
	_, number := splitFile(p.File)
	if number >= 1<<(64-offsetBits) || p.Offset >= 1<<offsetBits {
		return offsets.Commit{}, fmt.Errorf("the trail has no room for position %v; let the binlog's files count from 1 again", p)
	}
	return offsets.Commit{High: generation, Low: number<<offsetBits | p.Offset}, nil
}

// A tracker moves a position along the stream, which starts at the position's
// transaction, and so repeats the part that is published.
type tracker struct {
	position
	open, begun bool
	id          gtid.ID
	start       binlog.Position // of the open transaction
	// stored is where the stream was asked to go on, until a transaction has passed.
	stored binlog.Position
}

func newTracker(from position) tracker {
	if from.gtids != nil {
		from.gtids = from.gtids.Clone()
	}
	return tracker{position: from, stored: from.Position}
}

// enter is told of a transaction's first event.
func (t *tracker) enter(start binlog.Position, id gtid.ID) {
	t.open, t.begun, t.start, t.id = true, false, start, id
}

// begin is told of the event from which its marks count. Debezium's offset points
// there, and spoor's at the transaction's start. On another server neither does,
// and the marks mean nothing.
func (t *tracker) begin(at binlog.Position) {
	if t.partial && t.Position != at && (t.inherited || t.Position != t.start) {
		t.position = t.whole()
	}
	t.Position, t.begun = t.start, true
}

// has reports whether a change of the open transaction is published.
func (t *tracker) has(m mark) bool { return t.partial && m.compare(t.done) <= 0 }

// hasStatement reports whether Debezium has published the lone statement that
// ends at a place. Its offset is then past the statement, but lacks its GTID.
func (t *tracker) hasStatement(end binlog.Position) bool {
	return t.stored.File != "" && comparePlaces(end, t.stored) <= 0
}

func (t *tracker) publish(m mark, prepared bool) {
	t.partial, t.done, t.inherited, t.prepared = true, m, false, prepared
}

// commit ends the open transaction.
func (t *tracker) commit(end binlog.Position) {
	if t.id.IsZero() {
		t.gtids = nil // which no longer says where to go on
	} else if t.gtids != nil {
		t.gtids.Add(t.id)
	}
	t.position = position{Position: end, gtids: t.gtids}
	t.open, t.begun, t.stored = false, false, binlog.Position{}
}

// idle is told that no transaction is left before a place, and reports whether
// that moves the position. A stream by GTID starts earlier than it was asked to.
func (t *tracker) idle(at binlog.Position) bool {
	if t.open || t.partial || comparePlaces(at, t.Position) <= 0 {
		return false
	}
	t.Position = at
	return true
}
