package verify

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

func TestBucketsBeyondTheBudgetAreSpreadAgain(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	const keys, versions = 3000, 4
	var s spool
	for n := range int64(versions) {
		for key := range uint64(keys) {
			v := version{presence: garbled, stamp: stamp{offset: n}, cells: bytes.Repeat([]byte{byte(key)}, 500)}
			must(t, s.add(v.append(appendEntry(nil, binary.AppendUvarint(nil, key), entryRecord))))
		}
	}
	if s.buckets[0].file == nil && s.buckets[1].file == nil && s.buckets[2].file == nil {
		t.Fatal("nothing was spilled")
	}
	judged := map[string]int{}
	f := fold{budget: 4000, judge: func(key []byte, h *history) error {
		if judged[string(key)]++; h.held.offset != versions-1 || h.held.cells[499]&0x7f != key[0]&0x7f {
			t.Errorf("key %x has ended with %+v", key, h.held)
		}
		return nil
	}}
	must(t, f.run(t.Context(), &s))
	for key, times := range judged {
		if times != 1 {
			t.Errorf("key %x was judged %d times", key, times)
		}
	}
	if len(judged) != keys {
		t.Errorf("%d keys were judged, want %d", len(judged), keys)
	}
}

func TestAFullDiskNamesItsCure(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	if err := new(tape).add(make([]byte, tapeBuffer)); err == nil || !bytes.Contains([]byte(err.Error()), []byte("TMPDIR")) {
		t.Errorf("got %v", err)
	}
}

func TestTextThatIsNotUTF8IsTakenAsTheConverterWritesIt(t *testing.T) {
	encode, err := jsonenc.Plan(text, jsonenc.Options{})
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOf(rapid.SampledFrom([]byte{'a', 0x80, 0x9f, 0xa0, 0xbd, 0xbf, 0xc3, 0xe0, 0xe2, 0xed, 0xef, 0xf0, 0xf4, 0xff})).Draw(t, "raw")
		written, _ := encode([]byte{}, envelope.Bytes(raw))
		var read string
		err := json.Unmarshal(written, &read)
		if got := new(canon).content(raw, text); err != nil || string(got) != read {
			t.Fatalf("got %q, and the converter writes %q", got, written)
		}
	})
}

func TestOnlyTheSpacingOfJSONIsIgnored(t *testing.T) {
	document := envelope.Schema{Type: envelope.TypeString, Name: jsonName}.Intern()
	if got := string(new(canon).content([]byte(`{"a b": ["c\" d", "e\\", 1]}`), document)); got != `{"a b":["c\" d","e\\",1]}` {
		t.Errorf("got %s", got)
	}
}
