package binlog

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// brief writes an event as the fuzzer has it: its type, a length of one byte, and its body.
func brief(typ byte, body string) string { return string([]byte{typ, byte(len(body))}) + body }

// unfold gives such events their headers and checksums, which a fuzzer would never get right.
func unfold(log string) (events [][]byte) {
	for len(log) >= 2 {
		end := min(2+int(log[1]), len(log))
		events, log = append(events, makeEvent(log[0], 0, 0, log[2:end])), log[end:]
	}
	return events
}

const (
	seedTable = "\x07\x00\x00\x00\x00\x00\x01\x00"
	// INT, VARCHAR(300), JSON, DECIMAL(4,2), DATETIME(3), ENUM and BIT(9).
	seedMap   = seedTable + "\x01d\x00\x01t\x00" + "\x07\x03\x0f\xf5\xf6\x12\xfe\x10" + "\x0a\x2c\x01\x04\x04\x02\x03\xf7\x01\x01\x01" + "\x7e"
	seedNames = "\x04\x0e\x01a\x01b\x01c\x01d\x01e\x01f\x01g"
	seedRow   = "\x00" + "\x01\x00\x00\x00" + "\x02\x00hi" + "\x02\x00\x00\x00\x04\x01" + "\x81\x32" + "\x99\xb2\xba\x00\x00\x00\x00" + "\x01" + "\x01\x02"
)

func soundLogs() []string {
	zipped := func(plain string) string {
		packed := bytes.NewBuffer([]byte{0x81, byte(len(plain))})
		w := zlib.NewWriter(packed)
		_, _ = w.Write([]byte(plain))
		_ = w.Close()
		return packed.String()
	}
	const (
		uuid  = "0123456789abcdef"
		one   = "\x01\x00\x00\x00\x00\x00\x00\x00"
		rows  = seedTable + "\x02\x00\x07\x7f"
		query = "\x09\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x19\x00" + "\x01" + one + "\x04\xff\x00\xff\x00\xff\x00" + "\x05\x03UTC" + "\x0c\x01d\x00" + "d\x00"
	)
	table := brief(typeTableMap, seedMap+"\x01\x01\x80"+"\x02\x01\x2d"+seedNames+"\x06\x03\x01\x01x"+"\x08\x01\x00")
	insert := table + brief(typeWriteRows, rows+seedRow+"\x7e\x02\x00\x00\x00") + brief(typeXID, one)
	var inner []byte
	for _, event := range unfold(insert) {
		event = event[:len(event)-checksumSize]
		le.PutUint32(event[sizeAt:], uint32(len(event)))
		inner = append(inner, event...)
	}
	encoder, _ := zstd.NewWriter(nil) // it has no options to refuse
	size := string([]byte{byte(len(inner))})
	return []string{
		brief(typeGTID, "\x00"+uuid+one) + brief(typeQuery, query+"BEGIN") + brief(typeRowsQuery, "\x06INSERT") + insert,
		brief(typeTaggedGTID, "\x02\x40\x00"+"\x04\x04"+"\x06\x02t") + brief(typeQuery, query+"DROP TABLE t"),
		table + brief(typeUpdateRows, rows+"\x7f"+seedRow+seedRow) + brief(typeDeleteRows1, seedTable+"\x07\x01"+"\x00\x01\x00\x00\x00"),
		table + brief(typePartialUpdate, rows+"\x7f"+seedRow+"\x01\x01"+seedRow) + brief(typeXAPrepare, "\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00x"),
		brief(typeMariaGTID, one+"\x00\x00\x00\x00\x40"+"\x01\x00\x00\x00\x01\x00x") + brief(typeZippedQuery, query+zipped("BEGIN")) +
			table + brief(typeZippedWriteRows1, seedTable+"\x07\x7f"+zipped(seedRow)),
		brief(typePayload, "\x01\x01"+size+"\x00"+string(inner)),
		brief(typePayload, "\x02\x01\x00\x03\x01"+size+"\x00"+string(encoder.EncodeAll(inner, nil))),
		brief(typeRotate, "\x04\x00\x00\x00\x00\x00\x00\x00g") + brief(typeHeartbeat, "g") + brief(typeHeartbeat2, "\x01\x01g\x02\x01\x09\x00"),
	}
}

func FuzzStream(f *testing.F) {
	for _, log := range soundLogs() {
		if err := drain(&Stream{feed: &tape{events: unfold(log)}, checksummed: true}, conn.MySQL); err != nil {
			f.Fatalf("the seed %q: %v", log, err)
		}
		f.Add(log)
	}
	f.Add(brief(typeTableMap, seedMap+seedNames+seedNames))
	f.Fuzz(func(t *testing.T, log string) {
		events, size := unfold(log), len(log)
		if slices.ContainsFunc(events, func(event []byte) bool { return event[typeAt] == typePayload }) {
			size += 128 << 10 // for zstd's window, which may have 128 MB
		}
		s := &Stream{feed: &tape{events: events}, checksummed: true}
		defer s.payload.close()
		fuzzing.Bounded(t, size, func() { checkStream(t, s) })
	})
}

// checkStream also keeps each event for a second decoder, as is done with rows that are
// held back, and holds the two to the same rows.
func checkStream(t *testing.T, s *Stream) {
	var later Decoder
	for {
		e, err := s.Next()
		if conn.MayPass(err) {
			t.Fatalf("damage counts as passing: %v", err)
		}
		if err != nil || e.Kind == KindDrained {
			return
		}
		kept, err := later.Decode(bytes.Clone(e.Raw))
		if err != nil {
			t.Fatalf("an event does not decode again: %v", err)
		}
		switch e.Kind {
		case KindQuery:
			_, _ = e.Query.Session()
		case KindTableMap:
			checkDetails(t, e.Table)
		case KindRows:
			kept.Rows.detach()
			checkRows(t, e, kept)
		}
	}
}

func checkDetails(t *testing.T, table *TableMap) {
	for _, flavor := range []conn.Flavor{conn.MySQL, conn.MariaDB} {
		d, _ := table.Details(flavor)
		for _, n := range []int{len(d.Unsigned), len(d.Collations), len(d.Names), len(d.Labels)} {
			if n != 0 && n != len(table.Columns) {
				t.Fatalf("%d columns have the details %+v", len(table.Columns), d)
			}
		}
		if slices.ContainsFunc(d.Key, func(i int) bool { return i < 0 || i >= len(table.Columns) }) {
			t.Fatalf("%d columns have the key %v", len(table.Columns), d.Key)
		}
	}
}

func checkRows(t *testing.T, e, kept *Event) {
	same := func(a, b Cell) bool { return a.State == b.State && bytes.Equal(a.Data, b.Data) }
	for e.Rows.More() {
		before, after, err := e.Rows.Next()
		keptBefore, keptAfter, keptErr := kept.Rows.Next()
		if !slices.EqualFunc(before, keptBefore, same) || !slices.EqualFunc(after, keptAfter, same) || fmt.Sprint(err) != fmt.Sprint(keptErr) {
			t.Fatalf("a row is %v, %v, %v, and when kept %v, %v, %v", before, after, err, keptBefore, keptAfter, keptErr)
		}
		for _, image := range [][]Cell{before, after} {
			if image != nil && len(image) != len(e.Table.Columns) {
				t.Fatalf("%d columns have %d cells", len(e.Table.Columns), len(image))
			}
			if e.Rows.isComplete() && slices.ContainsFunc(image, func(c Cell) bool { return c.State == Absent }) {
				t.Fatalf("the complete image %v lacks a cell", image)
			}
		}
	}
}
