package binlog

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
)

func (f *fixture) executed() *gtid.Set {
	f.Helper()
	text, err := f.db.Value(f.Context(), []string{"SELECT @@global.gtid_executed", "SELECT @@gtid_binlog_pos"}[f.flavor])
	f.must(err)
	set, err := gtid.Parse(text)
	f.must(err)
	return set
}

// failure is how a stream ends that has no goal.
func failure(s *Stream) error { return follow(s, Position{}, func(*Event) {}) }

// Hazard M13.
func TestResumesByGTID(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1))")
		other := []string{"SET gtid_next = 'AUTOMATIC:tag'", "SET gtid_domain_id = 5"}[f.flavor]
		f.exec("INSERT INTO t VALUES ('a'); " + other + "; INSERT INTO t VALUES ('b')")
		seen, from := f.executed(), f.end()
		f.exec("INSERT INTO t VALUES ('c'); FLUSH BINARY LOGS; INSERT INTO t VALUES ('d')")
		f.expect(f.story(Request{After: seen}), "insert (c)", "commit", "insert (d)", "commit")

		places := func(req Request, add func(gtid.ID)) (got []string) {
			f.read(req, func(e *Event) {
				if e.Kind == KindGroup {
					add(e.Group.ID)
				}
				if e.Kind >= KindGroup {
					got = append(got, fmt.Sprint(e.File, e.Start, e.End))
				}
			})
			return got
		}
		f.expect(places(Request{After: seen}, seen.Add), places(Request{From: from}, func(gtid.ID) {})...)
		f.same("the set at the end", seen, f.executed())
		f.expect(f.story(Request{After: seen})) // reaches the end all the same
	})
}

func TestAGapInTheSetIsFilled(t *testing.T) {
	f := newFixture(t, conn.MySQL)
	f.exec("CREATE TABLE t (v CHAR(1))")
	before := f.executed()
	f.exec("INSERT INTO t VALUES ('a')")
	gap := f.executed().Subtract(before)
	f.exec("INSERT INTO t VALUES ('b')")
	f.expect(f.story(Request{After: f.executed().Subtract(gap)}), "insert (a)", "commit")
}

func TestChecksumsComeAndGo(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1))")
		f.mark()
		f.setGlobal("binlog_checksum", "NONE")
		f.exec("INSERT INTO t VALUES ('a')")
		without := f.end()
		f.exec("SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES ('b')")
		f.expect(f.story(Request{From: f.from}), "insert (a)", "commit", "insert (b)", "commit")
		f.expect(f.story(Request{From: without}), "insert (b)", "commit")
	})
}

func TestFollowsLiveUnderTLS(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v LONGTEXT)")
		config := f.config()
		config.TLS = &tls.Config{InsecureSkipVerify: true}
		s, err := Start(f.Context(), config, Request{From: f.end(), Heartbeat: 10 * time.Millisecond})
		f.must(err)
		defer s.Close()
		for _, size := range []int{1, 1 << 20, 2} {
			f.exec(fmt.Sprintf("INSERT INTO t VALUES (REPEAT('x', %d))", size))
			var got []string
			f.must(follow(s, f.end(), func(e *Event) {
				if e.Kind == KindRows {
					got = append(got, f.tell(e))
				}
			}))
			f.expect(got, "insert ("+strings.Repeat("x", size)+")")
		}
		goal := f.end()
		for beat := false; !beat; {
			f.must(follow(s, goal, func(e *Event) { beat = e.Kind == KindHeartbeat && e.End == f.end().Offset }))
		}
	})
}

func TestEventsOfSixteenMegabytes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v LONGBLOB) ENGINE MyISAM; INSERT INTO t VALUES ('')")
		overhead := 0
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindRows {
				overhead = 1 + int(e.End-e.Start)
			}
		})
		f.mark()
		// The first fills a packet, so an empty one follows. The second's checksum is split.
		sizes := []int{conn.FullPacket - overhead, conn.FullPacket - overhead + 2}
		for _, size := range sizes {
			f.exec(fmt.Sprintf("INSERT INTO t VALUES (REPEAT('x', %d))", size))
		}
		var got []int
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindRows {
				got = append(got, bytes.Count(f.images(e)[0][0].Data, []byte("x")))
			}
		})
		f.same("sizes", got, sizes)
	})
}

// Hazard M12.
func TestALongCompressedTransactionLeavesNoFile(t *testing.T) {
	f := newFixture(t, conn.MySQL)
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	f.exec(`CREATE TABLE t (v VARBINARY(1024)); SET binlog_transaction_compression = ON, cte_max_recursion_depth = 20000;
		INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 18000) SELECT RANDOM_BYTES(1024) FROM n`)
	rows := 0
	f.read(Request{From: f.from}, func(e *Event) {
		if e.Kind == KindRows && e.Inner && e.End-e.Start > conn.FullPacket {
			rows += len(f.images(e))
		}
	})
	left, err := os.ReadDir(folder)
	f.same("rows, files and error", []any{rows, len(left), err}, []any{18000, 0, nil})
}

// Hazard M19, with a dump command of a shorter reach.
func TestStartsBeyondTheReachOfADump(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1)); INSERT INTO t VALUES ('a')")
		f.mark()
		f.exec("INSERT INTO t VALUES ('b')")
		open := func(offset uint64) *Stream {
			s, err := start(f.Context(), f.config(), Request{From: Position{f.from.File, offset}, Heartbeat: 10 * time.Millisecond}, 100)
			f.must(err)
			f.Cleanup(s.Close)
			return s
		}
		var got []string
		f.must(follow(open(f.from.Offset), f.end(), func(e *Event) {
			if e.Kind == KindRotate {
				got = append(got, Position{e.File, e.End}.String())
			} else if line := f.tell(e); line != "" {
				got = append(got, line)
			}
		}))
		f.expect(got, f.from.String(), "insert (b)", "commit")
		var tableMap uint64 // which on MariaDB follows an event that is sent only on request
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindTableMap {
				tableMap = e.Start
			}
		})
		f.must(follow(open(tableMap), f.end(), func(*Event) {}))
		for _, offset := range []uint64{f.from.Offset + 1, 1 << 33} {
			if err := failure(open(offset)); !errors.Is(err, ErrNotInLog) {
				f.Errorf("from %d: %v", offset, err)
			}
		}
	})
}

// Hazard M14.
func TestAPositionThatIsGoneOrAhead(t *testing.T) {
	onBoth(t, func(f *fixture) {
		old := f.executed()
		f.exec("CREATE TABLE t (v INT); FLUSH BINARY LOGS")
		// A file stays while an earlier test's dump, or MariaDB's recovery, needs it.
		for oldest := ""; oldest != f.end().File; time.Sleep(20 * time.Millisecond) {
			err := f.db.Exec(f.Context(), "PURGE BINARY LOGS TO "+conn.QuoteText(f.end().File))
			f.must(err)
			oldest, err = f.db.Value(f.Context(), "SHOW BINARY LOGS")
			f.must(err)
		}
		uuid, _ := f.db.Value(f.Context(), "SELECT @@server_uuid")
		id, _ := f.db.Value(f.Context(), "SELECT @@server_id")
		kinds := []string{uuid + ":999999", "0-" + id + "-999999"}
		ahead, err := gtid.Parse(kinds[f.flavor])
		f.must(err)
		for _, c := range []struct {
			req  Request
			want error
		}{
			{Request{From: f.from}, ErrPurged},
			{Request{After: old}, ErrPurged},
			{Request{After: &gtid.Set{}}, ErrPurged},
			{Request{From: Position{f.end().File, 1 << 20}}, ErrNotInLog},
			{Request{After: f.executed().Union(ahead)}, ErrNotInLog},
		} {
			if err := failure(f.start(c.req)); !errors.Is(err, c.want) || conn.MayPass(err) {
				f.Errorf("%+v: got %v, want %v", c.req, err, c.want)
			}
		}
	})
}

// Hazard M20.
func TestALostStreamStaysLost(t *testing.T) {
	onBoth(t, func(f *fixture) {
		config := f.config()
		open := func() *Stream {
			s, err := Start(f.Context(), config, Request{From: f.from, Heartbeat: 10 * time.Millisecond})
			f.must(err)
			f.Cleanup(s.Close)
			f.must(follow(s, f.from, func(*Event) {}))
			return s
		}
		first, second := open(), open()
		if err := failure(first); !errors.Is(err, ErrSameServerID) || conn.MayPass(err) {
			f.Errorf("with its id taken: %v", err)
		}
		f.exec(fmt.Sprint("KILL ", second.conn.ID))
		for range 2 {
			if err := failure(second); !conn.MayPass(err) {
				f.Errorf("killed: %v", err)
			}
		}
	})
}

func TestAMissingGrantIsNamed(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE USER IF NOT EXISTS nobody@'127.0.0.1'")
		config := f.config()
		config.User = "nobody"
		s, err := Start(f.Context(), config, Request{From: f.from})
		f.must(err)
		defer s.Close()
		if err := failure(s); !strings.Contains(err.Error(), "grant REPLICATION SLAVE") || conn.MayPass(err) {
			f.Error(err)
		}
	})
}
