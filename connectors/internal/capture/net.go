package capture

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

var netChanges = shaping.Bool("net.changes").Default("false").
	Doc("Publish only the [net change](net-changes.md) of each row within a batch.")

// A netter reduces each row's events in a batch to one, in the place of its last.
// netspans.go decides which changes it may take together.
//
// An earlier attempt may have published any part of what this one reads again, in other
// batches, and a snapshot may be ahead of the stream. So a change that cannot be proved
// new is in doubt: its row may be in the topic although the batch has its insert.
type netter struct {
	opSlot int
	// horizon is the place in the log from which on all is new. It is nil until that is known.
	horizon *offsets.Commit
	// begun is the transaction of which an earlier batch has a part, if any.
	begun *offsets.Commit
	// ddl is the shape of DDL events, if any.
	ddl *envelope.Shape

	// All else is of the open batch.
	tables map[*envelope.Shape]*Table
	recent *envelope.Shape
	names  map[string]bool
	// latest has the last event, by a hash of topic and key. Two keys with one hash only
	// keep each other's events from being merged.
	latest map[uint64]int
	hash   maphash.Hash
	batch  *connect.Batch
	fates  []fate // by record
	// seen counts the records that have been looked at, and fence those up to the latest DDL event.
	seen, fence int
}

// A fate is what becomes of a record.
type fate struct {
	dropped bool
	// born is set if the row's events in the batch began with its insert, and unseen
	// if no consumer can have the row.
	born, unseen bool
}

func (f fate) isDropped() bool { return f.dropped }
func (f fate) isKept() bool    { return !f.dropped }

func checkNet(cfg connect.Config) (problems []connect.Problem) {
	if !netChanges.Get(cfg) {
		return nil
	}
	if transactionMetadata.Get(cfg) {
		problems = append(problems, Invalid(netChanges.Name(), "it merges transactions, so the counts of %s would be wrong; turn one off", transactionMetadata.Name()))
	}
	raw := cfg.Raw()
	for name := range strings.SplitSeq(raw["transforms"], ",") {
		if name = strings.TrimSpace(name); strings.HasSuffix(strings.TrimSpace(raw["transforms."+name+".type"]), "EventRouter") {
			problems = append(problems, connect.Problem{Key: netChanges.Name(), Warning: true,
				Message: netChanges.Name() + " drops a row that is inserted and soon deleted, so the outbox router " + name + " would miss its event; keep the outbox's rows, or give it a connector without net changes"})
		}
	}
	return problems
}

func (r *Rules) newNetter() *netter {
	if !netChanges.Get(r.cfg) {
		return nil
	}
	n := &netter{opSlot: eventOp, tables: map[*envelope.Shape]*Table{}, names: map[string]bool{}, latest: map[uint64]int{}}
	if r.Ordered() {
		n.opSlot = orderedOp
	}
	return n
}

// Overlap says that the topics may already show what the log has before a place: its
// end as the task starts, and any later one at which rows are read ahead of the stream.
func (e *Emitter) Overlap(before offsets.Commit) {
	if n := e.net; n != nil && (n.horizon == nil || isBefore(*n.horizon, before)) {
		n.horizon = &before
	}
}

func isBefore(a, b offsets.Commit) bool {
	return format.Position{Commit: a}.Compare(format.Position{Commit: b}) < 0
}

func (n *netter) note(t *Table, shape *envelope.Shape) {
	if shape != n.recent {
		n.recent, n.tables[shape] = shape, t
	}
}

// take merges the events of a change into the earlier ones of their rows.
func (n *netter) take(c connect.Change, isNew bool) {
	records := n.batch.Records
	// After a truncation or a rename, a replica has other rows under the same keys.
	for ; n.seen < int(c.First); n.seen++ {
		if records[n.seen].Shape == n.ddl {
			n.fence = n.seen + 1
		}
	}
	t := n.tables[records[c.First].Shape]
	if t == nil || c.Op != OpCreate[0] && c.Op != OpUpdate[0] && c.Op != OpDelete[0] {
		clear(n.latest) // no event moves past a truncation
		return
	}
	// A consumer finds the values that such a create lacks only under the old key, so
	// the change of key stays as it is, and where it is.
	last := &records[c.End-1]
	fixed := last.Shape == t.newEvent && hasUnchanged(last.Value.Items()[eventAfter])
	for i := int(c.First); i < int(c.End) && len(t.key) > 0; i++ {
		if records[i].Shape.Value == nil {
			continue
		}
		id := n.hashOf(&records[i])
		earlier, follows := n.latest[id]
		if n.opOf(i) == OpCreate {
			n.fates[i].born, n.fates[i].unseen = true, isNew && (!follows || n.opOf(earlier) == OpDelete)
		}
		if n.latest[id] = i; follows && earlier >= n.fence && !fixed && n.isSameRow(earlier, i) {
			n.merge(t, earlier, i)
		}
		if fixed || n.fates[i].dropped {
			delete(n.latest, id)
		}
	}
}

func (n *netter) opOf(record int) string {
	return n.batch.Records[record].Value.Items()[n.opSlot].Text()
}

// isSameRow also wants one definition of the table.
func (n *netter) isSameRow(i, j int) bool {
	a, b := &n.batch.Records[i], &n.batch.Records[j]
	return n.tables[a.Shape].name == n.tables[b.Shape].name && a.Shape.Value == b.Shape.Value && a.Shape.Key == b.Shape.Key && a.Key.Equal(b.Key)
}

// merge makes the later of two events stand for both, where one can.
func (n *netter) merge(t *Table, earlier, later int) {
	first, second := n.batch.Records[earlier].Value.Items(), n.batch.Records[later].Value.Items()
	was := n.fates[earlier]
	switch from, to := n.opOf(earlier), n.opOf(later); {
	case from != OpDelete && to == OpUpdate:
		after := second[eventAfter].Items()
		for i, v := range first[eventAfter].Items() {
			if after[i].IsUnchanged() {
				after[i] = v
			}
		}
		second[n.opSlot], second[eventBefore] = first[n.opSlot], first[eventBefore]
	case from != OpDelete && to == OpDelete:
		if isWhole(first[eventBefore]) {
			second[eventBefore] = first[eventBefore]
		}
		if was.unseen {
			n.drop(later)
		}
	// A placeholder in an update would pass for the value of the row that was deleted.
	case from == OpDelete && to == OpCreate && n.batch.Records[later].Shape == t.event && !hasUnchanged(second[eventAfter]) && !t.Skips(OpUpdate):
		if !was.born {
			second[n.opSlot] = envelope.String(OpUpdate)
		}
		if !was.born && isWhole(first[eventBefore]) {
			second[eventBefore] = first[eventBefore]
		}
	default:
		return
	}
	n.fates[later].born, n.fates[later].unseen = was.born, was.unseen
	n.drop(earlier)
}

// drop takes an event's tombstone with it.
func (n *netter) drop(event int) {
	n.fates[event].dropped = true
	if next := event + 1; next < len(n.fates) && n.batch.Records[next].Shape.Value == nil {
		n.fates[next].dropped = true
	}
}

func hasUnchanged(row envelope.Value) bool {
	return slices.ContainsFunc(row.Items(), envelope.Value.IsUnchanged)
}

func isWhole(row envelope.Value) bool {
	return !row.IsNull() && !slices.ContainsFunc(row.Items(), envelope.Value.IsAbsent)
}

func (n *netter) hashOf(rec *envelope.Record) uint64 {
	n.hash.Reset()
	n.hash.WriteString(rec.Shape.Topic)
	n.hashValue(rec.Key)
	return n.hash.Sum64()
}

func (n *netter) hashValue(v envelope.Value) {
	maphash.WriteComparable(&n.hash, v.Int()) // of bytes and lists, the length
	n.hash.Write(v.Bytes())
	for _, item := range v.Items() {
		n.hashValue(item)
	}
}

// sweep returns a change as it is left. Half a change of key becomes a plain event.
func (n *netter) sweep(c connect.Change) connect.Change {
	records, fates := n.batch.Records[c.First:c.End], n.fates[c.First:c.End]
	t, isCut := n.tables[records[0].Shape], slices.ContainsFunc(fates, fate.isDropped)
	for i := range records {
		switch rec := &records[i]; {
		case t == nil || fates[i].dropped:
		case isCut && rec.Shape == t.oldTombstone:
			rec.Shape, rec.Headers = t.tombstone, rec.Headers[1:]
		case isCut && (rec.Shape == t.oldEvent || rec.Shape == t.newEvent):
			rec.Shape, rec.Headers = t.event, rec.Headers[1:]
			fallthrough
		case rec.Shape == t.event:
			c.Op = n.opOf(int(c.First) + i)[0]
		}
	}
	return c
}
