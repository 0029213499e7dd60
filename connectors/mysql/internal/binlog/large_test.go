//go:build large

package binlog

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// fillDigits makes a table of the numbers below 100.
func (f *fixture) fillDigits() {
	f.exec("CREATE TABLE n (i INT); INSERT INTO n WITH RECURSIVE r (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 99) SELECT i FROM r")
}

// Hazard M12.
func TestFiveMillionCompressedRowsPassInLittleMemory(t *testing.T) {
	f := newFixture(t, conn.MySQL)
	f.fillDigits()
	f.exec("CREATE TABLE t (i INT, noise BINARY(32), pad CHAR(60)) ENGINE BLACKHOLE")
	f.mark()
	f.exec("SET binlog_transaction_compression = ON; INSERT INTO t SELECT a.i, RANDOM_BYTES(32), REPEAT('x', 60) FROM n a, n b, n c, n d WHERE d.i < 5")
	runtime.GC()
	var rows, peak uint64
	var stats runtime.MemStats
	f.read(Request{From: f.from}, func(e *Event) {
		for e.Kind == KindRows && e.Inner && e.Rows.More() {
			if _, _, err := e.Rows.Next(); err != nil {
				t.Fatal(err)
			}
			if rows++; rows%100_000 == 1 {
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapInuse)
			}
		}
	})
	t.Logf("%d MB of log, and at most %d MB of heap", (f.end().Offset-f.from.Offset)>>20, peak>>20)
	if rows != 5_000_000 || peak > 64<<20 {
		t.Errorf("%d rows in %d MB", rows, peak>>20)
	}
}

// Hazard M19.
func TestAFilePastFourGigabytes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		if f.flavor == conn.MariaDB {
			f.exec("INSTALL SONAME 'ha_blackhole'")
		}
		f.fillDigits()
		f.exec("CREATE TABLE t (v MEDIUMBLOB) ENGINE BLACKHOLE; CREATE TABLE last (v CHAR(1))")
		f.mark()
		f.exec("BEGIN; INSERT INTO last VALUES ('a'); INSERT INTO t SELECT REPEAT('x', 1 << 20) FROM n a, n b WHERE b.i < 42; INSERT INTO last VALUES ('z'); COMMIT")
		size := ""
		logs, err := f.db.Select(f.Context(), "SHOW BINARY LOGS")
		f.must(err)
		for _, row := range logs.Rows {
			if row[0] == f.from.File {
				size = row[1]
			}
		}
		var lastMap Position
		var commitEnd uint64
		f.read(Request{From: f.from}, func(e *Event) {
			switch e.Kind {
			case KindTableMap:
				lastMap = Position{e.File, e.Start}
			case KindCommit:
				commitEnd = e.End
			}
		})
		rotation := uint64(headerSize + 8 + len(f.from.File) + checksumSize)
		f.same("the file's size", fmt.Sprint(commitEnd+rotation, lastMap.Offset > 1<<32), size+" true")
		f.expect(f.story(Request{From: lastMap}), "insert (z)", "commit")
	})
}
