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
)

// A layout says which tables there are, and how their rows are written.
type layout struct {
	perTransaction int64
	// tables take turns at the transactions, if there is more than one.
	tables int
	// extraColumns follow the usual ten.
	extraColumns int
	// churn has rows that exist updated and then deleted, and none inserted.
	churn bool
}

const firstTable = "orders"

func (l layout) tableNames() []string {
	names := []string{firstTable}
	for n := 1; n < l.tables; n++ {
		names = append(names, fmt.Sprint(firstTable, n))
	}
	return names
}

func (l layout) recordsPerRow() int {
	if l.churn {
		return tombstone + 1
	}
	return 1
}

// A backlog is a range of ids.
type backlog struct {
	first, rows int64
	layout
}

func (b backlog) tableOf(id int64) int {
	return int((id-b.first)/b.perTransaction) % max(b.tables, 1)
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

// appendUpdatedRow is appendRow with the last column, paid, turned around.
func appendUpdatedRow(dst []byte, id int64) []byte {
	dst = appendRow(dst, id)
	return strconv.AppendBool(dst[:bytes.LastIndexByte(dst, ':')+1], id%2 != 0)
}

// appendExtras writes the further columns, which are numbers and digests by turns.
func appendExtras(dst []byte, id int64, columns int) []byte {
	for n := range int64(columns) {
		dst = append(strconv.AppendInt(append(dst, `,"extra`...), n, 10), `":`...)
		at := len(dst)
		if dst = strconv.AppendInt(dst, id*100+n, 10); n%2 == 1 {
			digest := md5.Sum(dst[at:])
			dst = append(hex.AppendEncode(append(dst[:at], '"'), digest[:]), '"')
		}
	}
	return dst
}
