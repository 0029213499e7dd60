package format

import (
	"encoding/binary"

	"github.com/spoorcdc/spoor/offsets"
)

const (
	// targetSize leaves ample room below [MaxEntry] for the change that passes it.
	targetSize    = 64 << 10
	longestHeader = 64
)

// A Writer cuts a source's changes into entries. Per change it takes no map
// and no allocation, as long as the table and the topic stay the same.
type Writer struct {
	epoch    int64
	previous Position // before the open entry
	at       Position
	sealed   [][]byte
	holding  bool

	// The open entry.
	body    []byte
	changes int
	written struct { // what the next piece's deltas start from
		commit offsets.Commit
		micros int64
	}
	kinds   map[kind]uint64
	topics  map[topicName]*topic
	streams uint64
	recent  *topic

	// The open piece. Its header is written with its first change.
	next     Position
	load     bool
	micros   int64
	hasPiece bool

	// The open run of changes of one kind.
	runKind  kind
	runCount uint64
	runRefs  []byte
}

type kind struct {
	table   string
	op      byte
	records int
}

type topicName struct {
	name string
	tag  [4]byte
}

type topic struct {
	topicName
	index      uint64
	partitions []stream
}

type stream struct {
	number uint64 // its index plus one; 0 until the entry has defined it
	next   int64
}

// NewWriter goes on from a position of an epoch.
func NewWriter(epoch int64, from Position) *Writer {
	w := &Writer{epoch: epoch, at: from, kinds: map[kind]uint64{}, topics: map[topicName]*topic{}}
	w.reset()
	return w
}

// Position is the one after all that has been added.
func (w *Writer) Position() Position { return w.at }

// Begin starts a piece. It goes on counting if the position is in the same
// transaction.
func (w *Writer) Begin(log bool, commit offsets.Commit, load bool, micros int64) {
	w.endPiece(false)
	w.next, w.load, w.micros = w.at.enter(log, commit), load, micros
}

// Add lists the next change of the piece. It keeps none of records.
func (w *Writer) Add(table string, op byte, records []Ref) {
	if !w.holding && (len(w.body)+len(w.runRefs) >= targetSize || w.changes == maxChanges) {
		w.seal()
	}
	w.beginPiece()
	if k := (kind{table, op, len(records)}); k != w.runKind {
		w.endRun()
		w.runKind = k
	}
	for i := range records {
		w.addRef(&records[i])
	}
	w.runCount++
	w.changes++
	w.next.Count++
	w.at = w.next
}

// Close ends the transaction or the load. A transaction with no change leaves
// no trace.
func (w *Writer) Close() {
	if w.next.Count > 0 || w.load {
		w.beginPiece()
		w.endPiece(true)
	}
}

// Pending is about how many bytes there are to take, and 0 only for none.
func (w *Writer) Pending() int { return len(w.sealed)*targetSize + len(w.body) }

// TakeFull returns the entries that have filled up.
func (w *Writer) TakeFull() [][]byte {
	entries := w.sealed
	w.sealed = nil
	return entries
}

// TakeAll returns the entries that reach up to [Writer.Position].
func (w *Writer) TakeAll() [][]byte {
	w.cut()
	return w.TakeFull()
}

// Hold starts an entry that takes all up to [Writer.Release], so that a reader gets
// all of that or nothing. No entry may be taken meanwhile.
func (w *Writer) Hold() {
	w.cut()
	w.holding = true
}

// Release reports whether one entry has room for all that was held. If not, the
// writer is as it was before that.
func (w *Writer) Release() (fits bool) {
	w.endPiece(false)
	if w.holding = false; longestHeader+len(w.body) > MaxEntry || w.changes > maxChanges {
		w.at = w.previous
		w.reset()
		return false
	}
	if len(w.body) >= targetSize {
		w.seal()
	}
	return true
}

func (w *Writer) cut() {
	if len(w.body) > 0 {
		w.seal()
	}
}

// Opening returns the entry that starts an epoch, and lists nothing.
func Opening(epoch int64) []byte { return appendHeader(nil, epoch, Position{}, Position{}) }

func (w *Writer) seal() {
	w.endPiece(false)
	entry := appendHeader(make([]byte, 0, longestHeader+len(w.body)), w.epoch, w.previous, w.at)
	w.sealed = append(w.sealed, append(entry, w.body...))
	w.reset()
}

func (w *Writer) reset() {
	w.previous, w.body, w.changes, w.streams, w.recent = w.at, w.body[:0], 0, 0, nil
	w.written.commit, w.written.micros = w.at.Commit, 0
	clear(w.kinds)
	clear(w.topics)
}

func appendHeader(b []byte, epoch int64, previous, last Position) []byte {
	b = binary.AppendUvarint(append(b, version), uint64(epoch))
	for _, p := range []Position{previous, last} {
		b = append(b, bit(p.Log)*flagLog|bit(p.Closed)*flagClosed)
		for _, n := range []uint64{uint64(p.Commit.High), p.Commit.Low, p.Count} {
			b = binary.AppendUvarint(b, n)
		}
	}
	return b
}

func (w *Writer) beginPiece() {
	if w.hasPiece {
		return
	}
	commit := w.next.Commit
	newHigh := commit.High != w.written.commit.High
	if w.body = append(w.body, bit(w.next.Log)*flagLog|bit(w.load)*flagLoad|bit(newHigh)*flagHigh); newHigh {
		w.body = binary.AppendUvarint(w.body, uint64(commit.High))
	}
	w.body = binary.AppendVarint(w.body, int64(commit.Low-w.written.commit.Low))
	w.body = binary.AppendVarint(w.body, w.micros-w.written.micros)
	w.written.commit, w.written.micros, w.hasPiece, w.at = commit, w.micros, true, w.next
}

// The tags that end a piece. Any other starts a run, and is its kind's index
// plus firstKind.
const (
	tagOpen = iota
	tagClosed
	firstKind
)

func (w *Writer) endPiece(closes bool) {
	if w.hasPiece {
		w.endRun()
		w.body, w.hasPiece, w.at.Closed = append(w.body, bit(closes)*tagClosed), false, closes
	}
}

func (w *Writer) endRun() {
	if w.runCount == 0 {
		return
	}
	index, known := w.kinds[w.runKind]
	if !known {
		index = uint64(len(w.kinds))
		w.kinds[w.runKind] = index
	}
	if w.body = binary.AppendUvarint(w.body, firstKind+index); !known {
		w.body = appendString(binary.AppendUvarint(append(w.body, w.runKind.op), uint64(w.runKind.records)), w.runKind.table)
	}
	w.body = append(binary.AppendUvarint(w.body, w.runCount), w.runRefs...)
	w.runCount, w.runRefs = 0, w.runRefs[:0]
}

func (w *Writer) addRef(r *Ref) {
	name, t, b := topicName{r.Topic, r.TopicTag}, w.recent, w.runRefs
	isNew := false
	if t == nil || t.topicName != name {
		if t = w.topics[name]; t == nil {
			t, isNew = &topic{topicName: name, index: uint64(len(w.topics))}, true
			w.topics[name] = t
		}
		w.recent = t
	}
	for int(r.Partition) >= len(t.partitions) {
		t.partitions = append(t.partitions, stream{})
	}
	switch s := &t.partitions[r.Partition]; {
	case s.number == 0:
		if b = binary.AppendUvarint(binary.AppendUvarint(b, w.streams<<1), t.index); isNew {
			b = append(appendString(b, r.Topic), r.TopicTag[:]...)
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(r.Partition)), uint64(r.Offset))
		w.streams++
		s.number = w.streams
	case s.next == r.Offset:
		b = binary.AppendUvarint(b, (s.number-1)<<1)
	default:
		b = binary.AppendVarint(binary.AppendUvarint(b, (s.number-1)<<1|1), r.Offset-s.next)
	}
	t.partitions[r.Partition].next, w.runRefs = r.Offset+1, b
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}
