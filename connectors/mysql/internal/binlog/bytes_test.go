package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// A tape is a feed of events, each with its checksum.
type tape struct {
	feed   // which is never waited for
	events [][]byte
	at     int
}

func (t *tape) Next() ([]byte, bool, error) {
	if t.at == len(t.events) {
		return nil, false, intake.ErrDrained
	}
	t.at++
	return t.events[t.at-1], false, nil
}

type recorder struct {
	feed
	events [][]byte
}

func (r *recorder) Next() ([]byte, bool, error) {
	piece, more, err := r.feed.Next()
	if err == nil {
		r.events = append(r.events, bytes.Clone(piece))
	}
	return piece, more, err
}

func (f *fixture) record() [][]byte {
	s := f.start(Request{From: f.from, Statements: true})
	r := &recorder{feed: s.feed}
	s.feed = r
	f.must(follow(s, f.end(), func(*Event) {}))
	return r.events
}

// drain asks for all that a caller could.
func drain(s *Stream, flavor conn.Flavor) error {
	for {
		e, err := s.Next()
		if err != nil || e.Kind == KindDrained {
			return err
		}
		switch e.Kind {
		case KindQuery:
			_, err = e.Query.Session()
		case KindTableMap:
			_, _ = e.Table.Details(flavor)
		case KindRows:
			for e.Rows.detach(); err == nil && e.Rows.More(); {
				_, _, err = e.Rows.Next()
			}
		}
		if err != nil {
			return err
		}
	}
}

// seal gives an event the size and the checksum that fit it.
func seal(event []byte) []byte {
	le.PutUint32(event[sizeAt:], uint32(len(event)+checksumSize))
	return le.AppendUint32(event, crc32.ChecksumIEEE(event))
}

func TestDamagedBytes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.setGlobal("binlog_row_metadata", "FULL")
		const changes = `; INSERT INTO t VALUES (1, 'a', REPEAT('b', 99), JSON_ARRAY(1, REPEAT('j', 99)), 1.5, NOW(), 'x', 1, 'y'); UPDATE t SET j = JSON_SET(j, '$[0]', 2); DELETE FROM t`
		f.exec(`CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(300), b BLOB, j JSON, d DECIMAL(12,2), at DATETIME(3), e ENUM('x'), i BIT(9), c CHAR(1) CHARSET latin1);
			XA START 'x'` + changes + "; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'")
		if f.flavor == conn.MariaDB {
			f.setGlobal("log_bin_compress", "ON")
			f.exec("SET GLOBAL log_bin_compress_min_len = 10" + changes + "; DROP TABLE t")
		} else {
			f.exec("SET binlog_row_value_options = PARTIAL_JSON, gtid_next = 'AUTOMATIC:t'" + changes + "; SET binlog_transaction_compression = ON" + changes)
		}
		sound := f.record()
		f.must(drain(&Stream{feed: &tape{events: sound}}, f.flavor))

		rapid.Check(f.T, func(t *rapid.T) {
			events := slices.Clone(sound)
			i := rapid.IntRange(2, len(events)-1).Draw(t, "event") // after the format description
			events[i] = bytes.Clone(events[i])
			events[i][rapid.IntRange(0, len(events[i])-1).Draw(t, "byte")] ^= rapid.ByteMin(1).Draw(t, "flip")
			if events[i][typeAt] != typeFormat && drain(&Stream{feed: &tape{events: events}}, f.flavor) == nil {
				t.Fatal("the damage passed the checksum")
			}
		})
		// Under a checksum that fits, any outcome but a panic or a hang will do.
		for i, event := range sound {
			body := event[:len(event)-checksumSize]
			try := func(damaged []byte) {
				s := &Stream{feed: &tape{events: [][]byte{sound[1], sound[max(i-1, 1)], seal(damaged), sound[min(i+1, len(sound)-1)]}}}
				if err := drain(s, f.flavor); conn.MayPass(err) {
					f.Fatalf("damage counts as passing: %v", err)
				}
				s.payload.close()
			}
			for at := typeAt; at < len(body); at++ {
				if at >= headerSize {
					try(bytes.Clone(body[:at]))
				}
				for _, b := range []byte{0, 0xfe, 0xff, body[at] + 1} {
					damaged := bytes.Clone(body)
					damaged[at] = b
					try(damaged)
				}
			}
		}
	})
}

func makeEvent(typ byte, end uint32, flags uint16, body string) []byte {
	header := le.AppendUint16(le.AppendUint32([]byte{typeAt: typ, endAt - 1: 0}, end), flags)
	return seal(append(header, body...))
}

func TestWhatIsNotUnderstoodIsNeverSkipped(t *testing.T) {
	play := func(event []byte) error {
		return drain(&Stream{feed: &tape{events: [][]byte{event}}, checksummed: true}, conn.MySQL)
	}
	if err := play(makeEvent(typeIncident, 0, flagIgnorable, "\x01\x00\x04lost")); !errors.Is(err, ErrIncident) {
		t.Errorf("an incident: %v", err)
	}
	if err := play(makeEvent(99, 0, 0, "")); err == nil || !strings.Contains(err.Error(), "type 99") {
		t.Errorf("an unknown event: %v", err)
	}
	if err := play(makeEvent(99, 0, flagIgnorable, "")); err != nil {
		t.Errorf("an ignorable event: %v", err)
	}
}

// Hazard M19.
func TestPositionsHaveSixtyFourBits(t *testing.T) {
	const wrap, size = 1 << 32, headerSize + checksumSize
	s := &Stream{checksummed: true, at: Position{"f", wrap - size - 10}}
	for _, c := range []struct {
		name       string
		event      []byte
		start, end uint64
	}{
		{"below", makeEvent(typeXID, wrap-10, 0, ""), wrap - size - 10, wrap - 10},
		{"across", makeEvent(typeXID, size-10, 0, ""), wrap - 10, wrap + size - 10},
		{"after a hole", makeEvent(typeXID, 100, 0, ""), wrap + 100 - size, wrap + 100},
		{"without a position", makeEvent(typeXID, 0, 0, ""), wrap + 100, wrap + 100 + size},
		{"a short heartbeat", makeEvent(typeHeartbeat, 200, 0, "f"), wrap + 200, wrap + 200},
		{"one of another file", makeEvent(typeHeartbeat, 300, 0, "g"), wrap + 200, wrap + 200},
		{"MariaDB's long one", makeEvent(typeHeartbeat, 0, 0, "\x00\x00\x00\x00\x02\x00\x00\x00f"), 2 * wrap, 2 * wrap},
		{"MySQL's long one", makeEvent(typeHeartbeat2, 0, 0, "\x01\x01f\x02\x09\xfe\x00\x00\x00\x00\x04\x00\x00\x00\x00"), 4 * wrap, 4 * wrap},
		{"a rotation", makeEvent(typeRotate, 50, 0, "\x04\x00\x00\x00\x00\x00\x00\x00g"), 4, 4},
	} {
		s.feed = &tape{events: [][]byte{c.event}}
		e, err := s.Next()
		if err != nil || e.Start != c.start || e.End != c.end {
			t.Fatalf("%s: got %+v and %v, want %d to %d", c.name, e, err, c.start, c.end)
		}
	}
}

func TestTableMapsAreBounded(t *testing.T) {
	var ts tables
	for id := range uint64(3 * tablesKept / 512) {
		if _, err := ts.learn(append(le.AppendUint64(nil, id), "\x01d\x00\x01t\x00\x01\x03\x00\x00"...)); err != nil {
			t.Fatal(err)
		}
		ts.inUse = false
	}
	if len(ts.byID) > tablesKept/512 {
		t.Errorf("%d table maps are kept", len(ts.byID))
	}
}

// poolsKeep is false under the race detector, which empties zstd's pools at random.
func poolsKeep() bool {
	info, _ := debug.ReadBuildInfo()
	return !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestSmallTransactionsDoNotAllocate(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const each = 300
		f.exec("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, REPEAT('x', 300)), (2, NULL)")
		f.mark()
		for i := range 2 * each {
			if i == each && f.flavor == conn.MySQL {
				f.exec(fmt.Sprintf("SET binlog_transaction_compression = %v, gtid_next = 'AUTOMATIC:t'", poolsKeep()))
			} else if i == each {
				f.setGlobal("log_bin_compress", "ON")
			}
			f.exec("UPDATE t SET id = id + 2")
		}
		s, goal, seen := f.start(Request{From: f.from}), f.end(), f.executed()
		var before, after runtime.MemStats
		rows, text := 0, make([]byte, 0, 999)
		runtime.ReadMemStats(&before)
		err := follow(s, goal, func(e *Event) {
			if e.Kind == KindGroup {
				seen.Add(e.Group.ID)
				text = e.Group.ID.Append(text[:0])
			}
			for e.Kind == KindRows && e.Rows.More() {
				if _, _, err := e.Rows.Next(); err == nil {
					rows++
				}
			}
		})
		runtime.ReadMemStats(&after)
		f.must(err)
		if n := after.Mallocs - before.Mallocs; rows != 4*each || n > each/2 {
			f.Errorf("%d allocations for %d rows", n, rows)
		}
	})
}
