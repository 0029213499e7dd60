package main

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/bits"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A backlog is a range of ids.
type backlog struct{ first, rows int64 }

const rowOpening = `{"id":`

// appendRow writes a row as JsonConverter does, up to its closing brace.
func appendRow(dst []byte, id int64) []byte {
	number := func(before string, n int64) { dst = strconv.AppendInt(append(dst, before...), n, 10) }
	number(rowOpening, id)
	digest := md5.Sum(dst[bytes.LastIndexByte(dst, ':')+1:])
	number(`,"account_id":`, id*7919%1000003)
	number(`,"quantity":`, id%100)
	number(`,"status":`, id%7)
	number(`,"customer":"customer name `, id)
	number(`","email":"u`, id)
	dst = hex.AppendEncode(append(dst, `@example.com","reference":"`...), digest[:10])

	cents := uint32(id % 1000000)
	unscaled := []byte{byte(cents >> 16), byte(cents >> 8), byte(cents)}
	dst = base64.StdEncoding.AppendEncode(append(dst, `","amount":"`...), unscaled[2-bits.Len32(cents)/8:])

	createdAt := time.Date(2026, 1, 1, 0, 0, int(id), 123457000, time.UTC)
	dst = createdAt.AppendFormat(append(dst, `","created_at":"`...), time.RFC3339Nano)
	return strconv.AppendBool(append(dst, `","paid":`...), id%2 == 0)
}

// A checker is shown the records of a backlog. It compares text and parses no
// JSON, which would take longer than the runs themselves.
type checker struct {
	backlog
	inOrder bool // as changes must be, unlike the rows of a snapshot

	seen    []bool
	records int64
	want    []byte
	err     error // the first
}

func newChecker(b backlog, inOrder bool) *checker {
	return &checker{backlog: b, inOrder: inOrder, seen: make([]bool, b.rows)}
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
	switch {
	case err != nil || index < 0 || index >= c.rows:
		return fmt.Errorf("has no id from %d to %d in its key", c.first, c.first+c.rows-1)
	case c.seen[index]:
		return fmt.Errorf("repeats row %d", id)
	case c.inOrder && index != c.records:
		return fmt.Errorf("comes in the place of row %d", c.first+c.records)
	}
	if c.want = appendRow(c.want[:0], id); !bytes.Contains(r.Value, c.want) {
		return fmt.Errorf("lacks the row %s}", c.want)
	}
	c.seen[index] = true
	c.records++
	return nil
}

func (c *checker) verdict() error {
	if c.err == nil && c.records != c.rows {
		return fmt.Errorf("the topic has %d of %d rows", c.records, c.rows)
	}
	return c.err
}
