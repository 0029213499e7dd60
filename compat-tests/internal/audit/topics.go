package audit

import "slices"

// A trace is what the topics hold of one key, as versions of its life.
type trace struct {
	partition       int32
	reads, streamed []int
}

func (a *auditor) checkTopics() {
	traces, folded := map[Key]trace{}, fold{}
	owed := make([]bool, len(a.Journal))
	for _, r := range a.Records {
		folded.apply(r.Event)
		p, committed := a.history.find(r.Event)
		switch {
		case !committed && a.history.wasUndone(r.Event):
			a.violate(RolledBack, "%s", r.Event)
		case !committed:
			a.violate(Invented, "%s", r.Event)
		default:
			traces[r.Key] = a.extend(traces[r.Key], r, p.version)
			owed[p.transaction] = owed[p.transaction] || r.Op != Read
		}
	}
	a.completeOwed(owed)
	for key, life := range a.history.lives {
		t := traces[key]
		first := slices.IndexFunc(life, func(e Event) bool { return owed[a.history.places[e].transaction] })
		if first < 0 {
			first = len(life)
		}
		a.checkReads(key, t.reads, first)
		a.checkStream(life, t.streamed, first)
	}
	a.compareWithTables(folded, Diverged)
}

func (a *auditor) extend(t trace, r Record, version int) trace {
	if len(t.reads)+len(t.streamed) > 0 && t.partition != r.Partition {
		a.violate(Disordered, "%s is in partitions %d and %d", r.Key, t.partition, r.Partition)
	}
	t.partition = r.Partition
	if r.Op != Read {
		t.streamed = append(t.streamed, version)
		return t
	}
	// At least once, a crash can forget that the snapshot had ended.
	if len(t.streamed) > 0 && (a.ExactlyOnce || a.OneSnapshot) {
		a.violate(Disordered, "%s follows a change from the log", r.Event)
	}
	t.reads = append(t.reads, version)
	return t
}

// completeOwed takes the transactions that the stream has a part of, and adds all
// that it must have: those that committed after one of them, or after the
// connector had its first position. Only a snapshot can show the others.
func (a *auditor) completeOwed(owed []bool) {
	since := a.Anchored
	for i, tx := range a.Journal {
		if owed[i] {
			since = min(since, tx.Done)
		}
	}
	for i, tx := range a.Journal {
		if owed[i] = owed[i] || tx.Asked > since; owed[i] {
			a.verdict.Changes += len(tx.Changes)
			a.verdict.Undone += len(tx.Undone)
		}
	}
}

// checkReads judges a key's snapshot records, given the first version that the
// stream owes. One that is missing altogether shows in the fold.
func (a *auditor) checkReads(key Key, reads []int, first int) {
	life := a.history.lives[key]
	a.verdict.Reads += len(reads)
	a.verdict.Rereads += max(len(reads)-1, 0)
	switch {
	case len(reads) == 0:
		if a.OneSnapshot && first > 0 && life[first-1].Op != Tombstone {
			a.violate(Lost, "the snapshot lacks %s", life[first-1])
		}
	case reads[0] < first-1:
		a.violate(Lost, "%s, between the snapshot and the stream", life[reads[0]+1])
	case (a.OneSnapshot || a.ExactlyOnce && a.Unaltered) && len(reads) > 1:
		a.violate(Duplicated, "one snapshot has %s %d times", key, len(reads))
	case a.OneSnapshot && reads[0] >= first:
		a.violate(Duplicated, "%s is in both the snapshot and the stream", life[reads[0]])
	case !slices.IsSorted(reads):
		a.violate(Disordered, "snapshots have versions %v of %s", reads, key)
	}
}

// checkStream wants every version from first on, and each right after the one
// before it. At least once, the stream may go back, but never skips ahead.
func (a *auditor) checkStream(life []Event, streamed []int, first int) {
	counts := make([]int, len(life))
	for _, version := range streamed {
		if counts[version]++; counts[version] > 1 {
			a.verdict.Duplicates++
			if a.ExactlyOnce {
				a.violate(Duplicated, "%s", life[version])
			}
		}
	}
	for version := first; version < len(life); version++ {
		if counts[version] == 0 {
			a.violate(Lost, "%s", life[version])
		}
	}
	previous := first - 1
	for _, version := range streamed {
		if version > previous+1 && counts[previous+1] > 0 {
			a.violate(Disordered, "%s came where %s was due; the versions are %v", life[version], life[previous+1], streamed)
			return
		}
		previous = version
	}
}
