package verify

import "context"

func (c *comparison) judge(ctx context.Context, key []byte, h *history) error {
	k, held := h.outcome(c.records.truncation)
	if doubt := c.doubt(k, h); doubt != "" {
		c.find(undecided, key, h, nil, doubt)
		return nil
	}
	if !k.isSettled() {
		// A row that is not where it was may have left its key to another.
		sound := c.present.scans || len(h.rows) > 0 || c.keys.isForeign(key)
		if certain := h.strike(k, sound); !certain && h.rounds < mostRounds {
			return c.suspect(key, h, len(h.rows) == 0 && !c.keys.isForeign(key))
		} else if !certain {
			c.find(undecided, key, h, nil, doubtBusy)
			return nil
		}
	}
	if k == extra && c.log.losses().tombstones {
		// Compaction removes a tombstone only after the records that it ends.
		if there, err := c.log.holds(ctx, h.held.stamp); err != nil {
			return err
		} else if !there {
			c.find(undecided, key, h, nil, doubtTombstones)
			return nil
		}
	}
	switch {
	case h.repaired == extra && k == missing:
		// Another of the topic's tables has gained the key, and the delete came after that.
		if obstacle, err := c.repairs.add(ctx, k, key, h); err != nil || obstacle != "" {
			c.findings.noteRepair(h.suspicion, k)
			return err
		}
		c.findings.refile(h.suspicion, k)
		h.suspicion = suspicion{repaired: k, listed: h.listed}
		return c.suspect(key, h, false)
	case h.repaired != equal:
		c.findings.noteRepair(h.suspicion, k)
		return nil
	case k.isEqual():
		c.findings.kinds[k]++
		return nil
	}
	obstacle, err := c.repairs.add(ctx, k, key, h)
	if c.find(k, key, h, held, obstacle); err != nil || c.repairs == nil || obstacle != "" || k == defaulted {
		return err
	}
	// The next round sees whether it has worked. That a key has no row is known already,
	// unless that is another table's to say.
	h.suspicion = suspicion{repaired: k, listed: h.listed}
	return c.suspect(key, h, k == extra && len(c.tables) > 1)
}

// The reasons why a key is undecided.
const (
	doubtBusy       = "it changed during every look at it"
	doubtExpired    = "it has no record, and retention has removed the topic's oldest; spoor reload publishes the table again"
	doubtOvertaken  = "retention removed records before they were read"
	doubtTombstones = "compaction has removed its last record since that was read, and so perhaps a tombstone before it was"
	doubtTruncated  = "it has no row, and one of the topic's tables was truncated after its last record"
	doubtTied       = "it has no row, and its last record has the timestamp of a truncate in another partition"
)

// doubt says why an outcome cannot be trusted, however often it repeats.
func (c *comparison) doubt(k kind, h *history) string {
	switch lost := c.log.losses(); {
	case k.isSettled():
	case k == undecided && c.records.truncation.ofOne:
		return doubtTruncated
	case k == undecided:
		return doubtTied
	case lost.overtaken && k != shared:
		return doubtOvertaken
	case k == missing && h.held.presence == unheardOf && lost.expired:
		return doubtExpired
	case k == extra && c.strangers != "":
		return "it has no row here, but " + c.strangers
	}
	return ""
}

// suspect carries a key over to the next round.
func (c *comparison) suspect(key []byte, h *history, needsScan bool) error {
	next := c.next
	next.suspects, next.scans = next.suspects+1, next.scans || needsScan
	for _, r := range h.rows {
		if next.scans = next.scans || len(r.id) == 0; next.scans {
			break
		}
		if next.ids == nil {
			next.ids = map[int]*tape{}
		}
		if next.ids[r.table] == nil {
			next.ids[r.table] = new(tape)
		}
		if err := next.ids[r.table].add(r.id); err != nil {
			return err
		}
	}
	return next.entries.add(h.held.append(h.appendSuspicion(appendEntry(nil, key, entrySuspect))))
}

func (c *comparison) find(k kind, key []byte, h *history, held []byte, reason string) {
	if h.repaired != equal {
		return // it has been found, and stays unrepaired
	}
	var columns []string
	for _, i := range columnsOf(k, h.cells, held) {
		columns = append(columns, c.columns[i].Name)
	}
	if k == different && h.held.presence == garbled && reason == "" {
		reason = "its last record is not an event in the converter's format"
	}
	h.listed = c.findings.add(k, columns, reason, func() Finding {
		f := Finding{Key: c.keys.show(key)}
		if len(h.rows) > 0 {
			f.Table = c.tables[h.rows[0].table].name
		}
		if h.held.presence != unheardOf {
			f.Record = &Place{h.held.partition, h.held.offset}
		}
		return f
	})
}
