package format

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/offsets"
)

// A listed is a change or an end, with the position after it.
type listed struct {
	at     Position
	load   bool
	micros int64
	change string
}

func flatten(t interface{ Fatalf(string, ...any) }, entries [][]byte, from Position) (all []listed) {
	for _, value := range entries {
		e, err := Decode(value)
		if err != nil || e.Previous != from || e.Epoch != 7 || len(value) > MaxEntry {
			t.Fatalf("an entry of %d bytes in epoch %d follows %v, want %v: %v", len(value), e.Epoch, e.Previous, from, err)
		}
		for _, p := range e.Pieces {
			at := p.Start
			for _, c := range p.Changes {
				at.Count++
				all = append(all, listed{at, p.Load, p.Micros, fmt.Sprint(c)})
			}
			if p.Closes {
				all = append(all, listed{p.End(), p.Load, p.Micros, "end"})
			}
		}
		from = e.Last
	}
	return all
}

var refs = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Ref {
	return Ref{
		Topic: rapid.SampledFrom([]string{"a", "b", "shop.public.item"}).Draw(t, "topic"), TopicTag: [4]byte{rapid.ByteMax(1).Draw(t, "tag")},
		Partition: rapid.Int32Range(0, 200).Draw(t, "partition"), Offset: rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Min(0)).Draw(t, "offset"),
	}
}), 0, 3)

func TestEntriesHoldWhatWasWrittenHoweverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := NewWriter(7, Position{})
		var entries [][]byte
		var want []listed
		for i := range rapid.IntRange(0, 6).Draw(t, "transactions") {
			at := Position{Log: i > 0, Commit: offsets.Commit{High: uint16(i / 2), Low: rapid.Uint64Min(1).Draw(t, "low")&^7 + uint64(i) + 1}}
			load, micros := rapid.Bool().Draw(t, "load"), rapid.Int64().Draw(t, "micros")
			w.Begin(at.Log, at.Commit, load, micros)
			for range rapid.IntRange(0, 5).Draw(t, "changes") {
				c := Change{rapid.SampledFrom([]string{"", "t", "größe"}).Draw(t, "table"), rapid.SampledFrom([]byte("cud")).Draw(t, "op"), refs.Draw(t, "refs")}
				w.Add(c.Table, c.Op, c.Records)
				at.Count++
				want = append(want, listed{at, load, micros, fmt.Sprint(c)})
				switch rapid.IntRange(0, 5).Draw(t, "cut") {
				case 0:
					entries = append(entries, w.TakeAll()...)
				case 1: // a restart from the stored position
					entries = append(entries, w.TakeAll()...)
					w = NewWriter(7, w.Position())
					w.Begin(at.Log, at.Commit, load, micros)
				}
			}
			if w.Close(); at.Count > 0 || load {
				at.Closed = true
				want = append(want, listed{at, load, micros, "end"})
			}
		}
		if got := flatten(t, append(entries, w.TakeAll()...), Position{}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

func TestALargeTransactionIsCutIntoEntriesOfAboutAByteAChange(t *testing.T) {
	const changes = 500_000
	for _, records := range []int{0, 1} {
		w := NewWriter(7, Position{})
		w.Begin(true, offsets.Commit{Low: 100}, false, 1)
		for i := range int64(changes) {
			w.Add("public.item", 'c', []Ref{{Topic: "shop.public.item", Partition: int32(i % 12), Offset: i / 12}}[:records])
		}
		w.Close()
		entries := w.TakeAll()
		if got := flatten(t, entries, Position{}); len(got) != changes+1 || len(entries) < 2 {
			t.Errorf("%d entries list %d changes and ends", len(entries), len(got))
		}
		if size := len(bytes.Join(entries, nil)); size > changes*101/100 {
			t.Errorf("%d changes take %d bytes", changes, size)
		}
	}
}

// The example of docs/trail-format.md. What a release has stored must stay readable.
func TestTheBytesOfVersion1(t *testing.T) {
	w := NewWriter(7, Position{Log: true, Commit: offsets.Commit{Low: 100}, Count: 1, Closed: true})
	w.Begin(true, offsets.Commit{Low: 164}, false, 1000)
	w.Add("t", 'd', []Ref{{"a", [4]byte{1, 2, 3, 4}, 2, 40}, {"a", [4]byte{1, 2, 3, 4}, 2, 41}})
	w.Close()
	const want = "0107" + "03006401" + "0300a40101" + "018001d00f" + "0264020174" + "01" + "00000161010203040228" + "00" + "01"
	if got := hex.EncodeToString(w.TakeAll()[0]); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDamagedEntriesGiveAnErrorAndNoPanic(t *testing.T) {
	w := NewWriter(7, Position{})
	w.Begin(true, offsets.Commit{High: 1, Low: 2}, false, 3)
	w.Add("t", 'u', []Ref{{Topic: "a", Offset: 5}, {Topic: "b", Partition: 1}, {Topic: "a", Offset: 9}})
	w.Close()
	whole := w.TakeAll()[0]
	for n := range len(whole) {
		if _, err := Decode(whole[:n]); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d bytes give %v", n, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		damaged := bytes.Clone(whole)
		for range rapid.IntRange(1, 4).Draw(t, "bytes") {
			damaged[rapid.IntRange(0, len(whole)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		if _, err := Decode(damaged); err != nil && !errors.Is(err, ErrMalformed) {
			t.Fatal(err)
		}
	})
}

// FuzzDecode writes the changes of an entry again, and reads the same from that.
func FuzzDecode(f *testing.F) {
	w := NewWriter(7, Position{})
	w.Begin(false, offsets.Commit{Low: 1}, true, 1)
	w.Add("t", 'r', []Ref{{Topic: "a", Offset: 5}})
	w.Close()
	w.Begin(true, offsets.Commit{High: 1, Low: 2}, false, -3)
	w.Add("t", 'u', []Ref{{Topic: "a", Offset: 6}, {Topic: "b", Partition: 1}, {Topic: "a", Offset: 9}})
	w.Add("", 'm', nil)
	f.Add(w.TakeAll()[0])
	f.Add(Opening(1))
	f.Fuzz(func(t *testing.T, value []byte) {
		var e Entry
		var err error
		const recordless = 8 << 10 // stands for the most changes, which take no byte if they have no record
		if fuzzing.Bounded(t, len(value)+recordless, func() { e, err = Decode(value) }); err != nil {
			if !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		var want, got []Change
		w := NewWriter(e.Epoch, e.Previous)
		for _, p := range e.Pieces {
			w.Begin(p.Start.Log, p.Start.Commit, p.Load, p.Micros)
			for _, c := range p.Changes {
				if slices.ContainsFunc(c.Records, func(r Ref) bool { return r.Partition > 1<<16 }) {
					return // a writer has a slot for each partition, and gets them from brokers
				}
				w.Add(c.Table, c.Op, c.Records)
			}
			want = append(want, p.Changes...)
		}
		for _, value := range w.TakeAll() {
			again, err := Decode(value)
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range again.Pieces {
				got = append(got, p.Changes...)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}
