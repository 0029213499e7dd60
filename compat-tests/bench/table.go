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

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// Every column is a function of the id, here and in appendRow.
const createTable = `
CREATE TABLE orders (
	id bigint PRIMARY KEY, account_id bigint NOT NULL, quantity int NOT NULL, status int NOT NULL,
	customer text NOT NULL, email text NOT NULL, reference text NOT NULL,
	amount numeric(12,2) NOT NULL, created_at timestamptz NOT NULL, paid boolean NOT NULL);

CREATE PUBLICATION dbz_publication FOR TABLE orders;

CREATE PROCEDURE load(first bigint, last bigint, step bigint) LANGUAGE plpgsql AS $$
BEGIN
	WHILE first <= last LOOP
		INSERT INTO orders
		SELECT i, i * 7919 % 1000003, i % 100, i % 7,
			'customer name ' || i, 'u' || i || '@example.com', left(md5(i::text), 20),
			i % 1000000 / 100.0, timestamptz '2026-01-01 00:00:00.123457Z' + i * interval '1 second', i % 2 = 0
		FROM generate_series(first, least(first + step - 1, last)) i;
		COMMIT;
		first := first + step;
	END LOOP;
END $$`

const topicSuffix = ".public.orders"

// A backlog is a range of ids.
type backlog struct{ first, rows int64 }

func (b backlog) load(t testbed.T, db *testbed.Database, perTransaction int64) {
	db.Exec(t, fmt.Sprintf("CALL load(%d, %d, %d)", b.first, b.first+b.rows-1, perTransaction))
	// Otherwise the first arm to run would pay for setting hint bits, or share
	// the machine with the writing of pages.
	db.Exec(t, "VACUUM orders")
	db.Exec(t, "CHECKPOINT")
}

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
