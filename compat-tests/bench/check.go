package main

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A checker is shown one connector's records of a backlog. It compares text and
// parses no JSON, which would take longer than the runs themselves.
type checker struct {
	backlog
	topics  []string // of each table
	inOrder bool     // as changes must be, unlike the rows of a snapshot

	seen    []uint8 // how many records each row has had
	latest  []int64 // the id in each table's last record of each kind
	records int64
	want    []byte
	err     error // the first
}

func newChecker(b backlog, topics []string, inOrder bool) *checker {
	c := &checker{backlog: b, topics: topics, inOrder: inOrder, seen: make([]uint8, b.rows)}
	c.latest = make([]int64, len(topics)*b.recordsPerRow())
	return c
}

func (c *checker) visit(r *kgo.Record) {
	if c.err != nil {
		return
	}
	if err := c.check(r); err != nil {
		c.err = fmt.Errorf("the record at offset %d %w: key %s, value %s", r.Offset, err, r.Key, r.Value)
	}
}

func (c *checker) check(r *kgo.Record) error {
	_, rest, _ := bytes.Cut(r.Key, []byte(rowOpening))
	id, err := strconv.ParseInt(string(bytes.TrimRight(rest, "}")), 10, 64)
	index := id - c.first
	if err != nil || index < 0 || index >= c.rows {
		return fmt.Errorf("has no id from %d to %d in its key", c.first, c.first+c.rows-1)
	}
	table, kind := c.tableOf(id), int(c.seen[index])
	if kind == c.recordsPerRow() {
		return fmt.Errorf("repeats row %d", id)
	}
	latest := &c.latest[table*c.recordsPerRow()+kind]
	switch {
	case r.Topic != c.topics[table]:
		return fmt.Errorf("is in %s, not in %s", r.Topic, c.topics[table])
	case c.inOrder && id < *latest:
		return fmt.Errorf("comes after row %d", *latest)
	}
	c.want = c.appendWanted(c.want[:0], id, kind)
	if !bytes.Contains(r.Value, c.want) {
		return fmt.Errorf("lacks %s", c.want)
	}
	if len(c.want) == 0 && r.Value != nil {
		return fmt.Errorf("is not the tombstone of row %d", id)
	}
	*latest = id
	c.seen[index]++
	c.records++
	return nil
}

// The records of a row under churn.
const (
	update = iota
	deletion
	tombstone
)

// appendWanted writes a part of the value of a row's record, or nothing for a tombstone.
func (c *checker) appendWanted(dst []byte, id int64, kind int) []byte {
	switch {
	case !c.churn:
		return appendExtras(appendRow(dst, id), id, c.extraColumns)
	case kind == update:
		dst = appendRow(append(dst, `"before":`...), id)
		return appendUpdatedRow(append(dst, `},"after":`...), id)
	case kind == deletion:
		return append(appendUpdatedRow(append(dst, `"before":`...), id), `},"after":null`...)
	}
	return dst
}

func (c *checker) verdict() error {
	if want := c.rows * int64(c.recordsPerRow()); c.err == nil && c.records != want {
		return fmt.Errorf("there are %d of %d records", c.records, want)
	}
	return c.err
}
