package pgoutput

import (
	"encoding/binary"
	"errors"
	"reflect"
	"testing"

	"github.com/jackc/pglogrepl"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
)

type datum struct {
	state State
	text  string
}

var tuples = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) datum {
	d := datum{state: rapid.SampledFrom([]State{Null, Unchanged, Text}).Draw(t, "state")}
	if d.state == Text {
		d.text = rapid.String().Draw(t, "text")
	}
	return d
}), 0, 6)

func appendTuple(b []byte, part byte, row []datum) []byte {
	b = binary.BigEndian.AppendUint16(append(b, part), uint16(len(row)))
	for _, d := range row {
		if b = append(b, byte(d.state)); d.state == Text {
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(d.text))), d.text...)
		}
	}
	return b
}

func walk(t Tuple) (row []datum) {
	if t == nil {
		return nil
	}
	cursor := t.Columns()
	for range t.Len() {
		state, text := cursor.Next()
		if (text != nil) != (state == Text) {
			panic("empty text must differ from none")
		}
		row = append(row, datum{state, string(text)})
	}
	return row
}

func twin(t *pglogrepl.TupleData) (row []datum) {
	if t == nil {
		return nil
	}
	for _, c := range t.Columns {
		row = append(row, datum{State(c.DataType), string(c.Data)})
	}
	return row
}

// pglogrepl is the slow twin.
func TestChangesParseAsInPglogreplAndNoPartOfOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Kind{KindInsert, KindUpdate, KindDelete}).Draw(t, "kind")
		body, old := binary.BigEndian.AppendUint32(nil, 77), byte(0)
		if kind == KindDelete || kind == KindUpdate && rapid.Bool().Draw(t, "has old") {
			old = rapid.SampledFrom([]byte("KO")).Draw(t, "part")
			body = appendTuple(body, old, tuples.Draw(t, "old"))
		}
		if kind != KindDelete {
			body = appendTuple(body, 'N', tuples.Draw(t, "new"))
		}
		got, err := ParseChange(kind, body)
		parsed, twinErr := pglogrepl.Parse(append([]byte{byte(kind)}, body...))
		if twinErr == nil { // it refuses some short rows
			var want [2][]datum
			switch m := parsed.(type) {
			case *pglogrepl.InsertMessage:
				want[1] = twin(m.Tuple)
			case *pglogrepl.UpdateMessage:
				want[0], want[1] = twin(m.OldTuple), twin(m.NewTuple)
			case *pglogrepl.DeleteMessage:
				want[0] = twin(m.OldTuple)
			}
			if !reflect.DeepEqual([2][]datum{walk(got.Old), walk(got.New)}, want) {
				t.Fatalf("got %v and %v, want %v", walk(got.Old), walk(got.New), want)
			}
		}
		if err != nil || got.OID != 77 || got.OldIsKey != (old == 'K') {
			t.Fatalf("got %+v, %v", got, err)
		}
		for n := range len(body) {
			if _, err := ParseChange(kind, body[:n]); !errors.Is(err, ErrMalformed) {
				t.Fatalf("the first %d bytes give %v", n, err)
			}
		}
	})
}

func TestRelation(t *testing.T) {
	got, err := ParseRelation([]byte("\x00\x00\x40\x01" + "\x00" + "Größe\x00" + "d\x00\x02" + "\x01a\x00\x00\x00\x00\x17\xff\xff\xff\xff" + "\x00A\x00\x00\x00\x04\x13\x00\x00\x00\x0e"))
	want := Relation{0x4001, "pg_catalog", "Größe", 'd', []Column{{"a", true, 23, -1}, {"A", false, 1043, 14}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01N\x00\x02t\xff\xff\xff\xffn"))
	f.Add([]byte("\xff\xff\xff\xff\x00"))
	f.Add([]byte("\x00\x00\x00\x01K\x00\x02t\x00\x00\x00\x017nN\x00\x02t\x00\x00\x00\x00u"))
	f.Add([]byte("\x00\x00\x40\x01s\x00t\x00d\x00\x01\x01a\x00\x00\x00\x00\x17\xff\xff\xff\xff"))
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x09p\x00\x00\x00\x00\x02hi"))
	f.Fuzz(func(t *testing.T, body []byte) { fuzzing.Bounded(t, len(body), func() { parseAll(t, body) }) })
}

func TestAnyBytesGiveAResultOrErrMalformed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parseAll(t, rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("\x00\x00\x00\x01NKOtnu")))).Draw(t, "body"))
	})
}

func parseAll(t interface{ Fatalf(string, ...any) }, body []byte) {
	errs := make([]error, 7)
	_, errs[0] = ParseBegin(body)
	_, errs[1] = ParseCommit(body)
	_, errs[2] = ParseOrigin(body)
	_, errs[3] = ParseRelation(body)
	_, errs[4] = ParseType(body)
	_, errs[5] = ParseTruncate(body)
	_, errs[6] = ParseMessage(body)
	for _, kind := range []Kind{KindInsert, KindUpdate, KindDelete} {
		c, err := ParseChange(kind, body)
		if errs = append(errs, err); err == nil {
			walk(c.Old)
			walk(c.New)
		}
	}
	for _, err := range errs {
		if err != nil && !errors.Is(err, ErrMalformed) {
			t.Fatalf("%q gives %v", body, err)
		}
	}
}
