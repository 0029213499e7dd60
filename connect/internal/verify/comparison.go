package verify

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

const (
	scanRows  = 20_000
	fetchRows = 500
)

// A comparison is that of one subject.
type comparison struct {
	*subject
	log      topicLog
	keys     *keys
	rows     *rowWriter
	records  *recordWriter
	findings *findings
	repairs  *repairs // nil unless they are asked for
	meter    *meter
	budget   int

	round int // from 0
	// present is the round in hand, and next has the keys that outlive it.
	present, next *round
}

// A round is what one look at the tables and the topic goes over.
type round struct {
	entries  spool
	suspects int
	// scans is set if it reads the whole tables. Otherwise it fetches the rows in ids, by table.
	scans bool
	ids   map[int]*tape
}

func (r *round) close() {
	r.entries.close()
	for _, ids := range r.ids {
		ids.close()
	}
}

func newComparison(ctx context.Context, s *setup, of *subject, log topicLog, m *meter) (*comparison, error) {
	if err := of.unite(); err != nil {
		return nil, err
	}
	keys, err := newKeys(ctx, s, of)
	if err != nil {
		return nil, err
	}
	cells := newCells(of.columns)
	return &comparison{
		subject: of, log: log, keys: keys, meter: m, budget: foldBudget,
		rows:     &rowWriter{setup: s, subject: of, keys: keys, cells: cells},
		records:  newRecordWriter(of, keys, cells, s.value.Decode),
		findings: new(findings),
	}, nil
}

// run takes it that the topic has every change from before the job.
func (c *comparison) run(ctx context.Context) error {
	c.present, c.next = &round{scans: true}, new(round)
	defer func() { c.present.close(); c.next.close() }()
	// What is in the topic before any row is read is not of the first round.
	old, err := c.log.ends(ctx)
	for ; err == nil; c.round++ {
		if err = c.look(ctx, old); err != nil || c.next.suspects == 0 {
			break
		}
		c.present.close()
		c.present, c.next, old = c.next, new(round), nil
	}
	return err
}

// look takes its steps in the one order that is sound. Only once the stream has passed the
// read must the topic have all that the rows show.
func (c *comparison) look(ctx context.Context, old map[int32]int64) error {
	marks := map[tabular.Tables]format.Commit{}
	for i, t := range c.tables {
		if !c.present.scans && c.present.ids[i] == nil {
			continue
		}
		c.meter.at(c.round, "reading "+t.name)
		mark, err := c.readTable(ctx, i)
		if err != nil {
			return fmt.Errorf("read table %s: %w", t.name, err)
		}
		marks[t.source] = mark
	}
	for source, mark := range marks {
		if err := source.Await(ctx, mark); err != nil {
			return fmt.Errorf("wait for the stream: %w", err)
		}
	}
	c.meter.at(c.round, "reading the topic")
	if err := c.readTopic(ctx, old); err != nil {
		return err
	}
	c.meter.at(c.round, "comparing")
	f := fold{budget: c.budget, suspectsOnly: c.round > 0, truncation: c.records.truncation}
	f.judge = func(key []byte, h *history) error { return c.judge(ctx, key, h) }
	if err := f.run(ctx, &c.present.entries); err != nil {
		return err
	}
	if c.repairs != nil {
		return c.repairs.flush(ctx)
	}
	return nil
}

func (c *comparison) readTable(ctx context.Context, table int) (mark format.Commit, _ error) {
	t := c.tables[table]
	reader, err := t.source.Open(ctx, t.name)
	if err != nil {
		return mark, err
	}
	defer reader.Close()
	add := func(id tabular.RowID, rec *envelope.Record) error {
		entry, err := c.rows.entryOf(table, id, rec)
		if c.meter.rows.Add(1); entry == nil {
			return err
		}
		if c.round == 0 {
			c.findings.rows++
		}
		return c.present.entries.add(entry)
	}
	if c.present.scans {
		err = scan(ctx, reader, add)
	} else {
		err = fetch(ctx, reader, c.present.ids[table], add)
	}
	if err != nil {
		return mark, err
	}
	c.meter.doing("waiting for the stream")
	return reader.Mark(ctx)
}

type rowFunc = func(tabular.RowID, *envelope.Record) error

func scan(ctx context.Context, reader tabular.TableReader, each rowFunc) (err error) {
	for after := tabular.RowID(nil); ; {
		if after, err = reader.Scan(ctx, after, scanRows, each); after == nil || err != nil {
			return err
		}
	}
}

func fetch(ctx context.Context, reader tabular.TableReader, ids *tape, each rowFunc) error {
	var batch []tabular.RowID
	err := ids.each(func(id cursor) (err error) {
		if batch = append(batch, bytes.Clone(id)); len(batch) == fetchRows {
			err, batch = reader.Fetch(ctx, batch, each), nil
		}
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return reader.Fetch(ctx, batch, each)
}

func (c *comparison) readTopic(ctx context.Context, old map[int32]int64) error {
	ends, err := c.log.ends(ctx)
	if err != nil {
		return err
	}
	return c.log.readTo(ctx, ends, func(r *kgo.Record) error {
		of := byte(entryFresh)
		if r.Offset < old[r.Partition] {
			of = entryRecord
		}
		c.findings.records++
		entry, err := c.records.entryOf(ctx, r, of)
		if c.meter.records.Add(1); entry == nil {
			return err
		}
		return c.present.entries.add(entry)
	})
}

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
)

// doubt says why an outcome cannot be trusted, however often it repeats.
func (c *comparison) doubt(k kind, h *history) string {
	switch lost := c.log.losses(); {
	case k.isSettled():
	case k == undecided:
		return doubtTruncated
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
