package capture

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
)

// mostMergedTables keeps the listing of merged transactions within one entry of the trail.
const mostMergedTables = 64

// reduce nets a batch that is about to be sent.
//
// Transactions that it has whole become one, at the place of the last. Any other span
// is netted on its own, and keeps its place.
func (n *netter) reduce(b *connect.Batch) {
	n.batch, n.fates = b, append(n.fates[:0], make([]fate, len(b.Records))...)
	spans, changes := b.Spans, b.Changes
	b.Spans, b.Changes = b.Spans[:0], b.Changes[:0]
	for len(spans) > 0 {
		group := spans[:n.groupSize(spans, changes)]
		total := 0
		clear(n.latest)
		for _, span := range group {
			for _, c := range changes[total : total+span.Changes] {
				n.take(c, n.isNew(span))
			}
			total += span.Changes
		}
		n.list(group, changes[:total])
		spans, changes = spans[len(group):], changes[total:]
	}
	if last := len(b.Spans) - 1; last >= 0 && !b.Spans[last].Ends {
		n.begun = new(b.Spans[last].Commit)
	}
	n.compact()
	clear(n.tables)
	n.batch, n.recent, n.seen, n.fence = nil, nil, 0, 0
}

func (n *netter) isNew(span connect.Span) bool {
	return !span.Load && n.horizon != nil && !isBefore(span.Commit, *n.horizon)
}

// groupSize says how many spans, from the first on, are netted together.
func (n *netter) groupSize(spans []connect.Span, changes []connect.Change) int {
	clear(n.names)
	var name string
	for i, span := range spans {
		whole := span.Ends && !span.Load && (n.begun == nil || *n.begun != span.Commit)
		for _, c := range changes[:span.Changes] {
			if whole = whole && c.Op != OpRead[0]; c.Table != name {
				name, n.names[c.Table] = c.Table, true
			}
		}
		if changes = changes[span.Changes:]; !whole || len(n.names) > mostMergedTables {
			return max(i, 1)
		}
	}
	return len(spans)
}

// list puts what is left of a group back into the batch.
//
// A reader of the trail drops as many changes of a transaction as it has had from an
// earlier attempt, which may have netted fewer. So where there may have been one, the
// last transaction keeps all its changes, with or without records: what the reader
// lacks is then never among those that it drops.
func (n *netter) list(group []connect.Span, changes []connect.Change) {
	b, span := n.batch, group[len(group)-1]
	keepFrom, listed := len(changes), len(b.Changes)
	if !n.isNew(span) {
		keepFrom -= span.Changes
	}
	for i, c := range changes {
		fates := n.fates[c.First:c.End]
		span.Netted = span.Netted || slices.ContainsFunc(fates, fate.isDropped)
		if i >= keepFrom || slices.ContainsFunc(fates, fate.isKept) {
			b.Changes = append(b.Changes, n.sweep(c))
		}
	}
	span.Changes, span.Netted = len(b.Changes)-listed, span.Netted || len(group) > 1
	b.Spans = append(b.Spans, span)
}

// compact removes the dropped records.
func (n *netter) compact() {
	b := n.batch
	read, kept := 0, 0
	advance := func(to int32) int32 {
		for ; read < int(to); read++ {
			if !n.fates[read].dropped {
				b.Records[kept] = b.Records[read]
				kept++
			}
		}
		return int32(kept)
	}
	for i := range b.Changes {
		c := &b.Changes[i]
		c.First = advance(c.First)
		c.End = advance(c.End)
	}
	advance(int32(len(b.Records)))
	clear(b.Records[kept:])
	b.Records = b.Records[:kept]
}
