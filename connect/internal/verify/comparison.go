package verify

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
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
	marks := map[tabular.Tables]offsets.Commit{}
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

func (c *comparison) readTable(ctx context.Context, table int) (mark offsets.Commit, _ error) {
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
