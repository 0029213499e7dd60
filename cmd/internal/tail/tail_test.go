package tail

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/offsets/trail"
)

var transaction = trail.Transaction{Bookmark: "AQ", Position: "0x01", Time: time.UnixMicro(1_767_225_600_000_001), Epoch: 7}

func each(changes []trail.Change, last error) iter.Seq2[trail.Change, error] {
	return func(yield func(trail.Change, error) bool) {
		for _, c := range changes {
			if !yield(c, nil) {
				return
			}
		}
		if last != nil {
			yield(trail.Change{}, last)
		}
	}
}

func render(layout Layout, t trail.Transaction, changes ...trail.Change) string {
	var out strings.Builder
	if err := (&printer{layout: layout, out: &out}).print(&t, each(changes, nil)); err != nil {
		return err.Error()
	}
	return out.String()
}

func change(op, key string, values ...[]byte) trail.Change {
	c := trail.Change{Table: "public.item", Op: op}
	for i, value := range values {
		c.Records = append(c.Records, &kgo.Record{Topic: "item", Partition: 2, Offset: int64(i), Key: []byte(key), Value: value})
	}
	return c
}

func TestText(t *testing.T) {
	got := render(Text, transaction,
		change("c", `{"schema":{},"payload":{"id":1}}`, []byte(`{"schema":{},"payload":{"before":null,"after":{"id":1},"source":{},"op":"c"}}`)),
		change("u", `1`, []byte(`{"before":{"n":1},"after":{"n":2},"source":{},"op":"u"}`)),
		change("d", `one`, []byte(`{"before":{"id":1},"after":null,"source":{},"op":"d"}`), nil),
		change("c", "\x00\x01", []byte(`{"op":"a column","after":{"id":1}}`)),
		change("t", ""),
	) + render(Text, trail.Transaction{Bookmark: "AR", Time: transaction.Time, Load: true, Epoch: 8, NewEpoch: true}, change("r", "1", []byte("{}")))
	const want = `BEGIN 2026-01-01T00:00:00.000001Z 0x01
  insert   item/2@0 {"id":1} {"id":1}
  update   item/2@0 1 {"n":1} -> {"n":2}
  delete   item/2@0 "one" {"id":1} -> (deleted)
           item/2@1 "one" (tombstone)
  insert   item/2@0 base64:AAE= {"op":"a column","after":{"id":1}}
  truncate public.item (no record)
END 5 changes, bookmark AQ

NEW EPOCH 8: the source did not go on from where it was
SNAPSHOT 2026-01-01T00:00:00.000001Z
  read     item/2@0 1 {}
END 1 change, bookmark AR

`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestJSON(t *testing.T) {
	deleted := change("d", "one", []byte("{\n\"id\": 9007199254740993}"), nil)
	deleted.Records[1].Headers = []kgo.RecordHeader{{Key: "a", Value: []byte{0xff}}, {Key: "b"}}
	const want = `{"position":"0x01","time":"2026-01-01T00:00:00.000001Z","epoch":7,"new_epoch":false,"load":false,"changes":[` +
		`{"seq":2,"table":"public.item","op":"d","topic":"item","partition":2,"offset":0,"key":"one","key_encoding":"text","value":{"id": 9007199254740993},"headers":[]},` +
		`{"seq":2,"table":"public.item","op":"d","topic":"item","partition":2,"offset":1,"key":"one","key_encoding":"text","value":null,` +
		`"headers":[{"name":"a","value":"/w==","value_encoding":"base64"},{"name":"b","value":null}]}],"bookmark":"AQ"}` + "\n"
	if diff := cmp.Diff(want, render(JSON, transaction, change("c", ""), deleted)); diff != "" {
		t.Error(diff)
	}
}

func TestAnyBytesAreSafeToShowAndSurviveInJSON(t *testing.T) {
	text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x1b\x7f\u009b\u202e\u2028\n\t\"\\"))))
	data := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(text, func(s string) []byte { return []byte(s) }),
		rapid.Map(text, func(s string) []byte { return []byte("{\r\n\t\"a\":\"" + s + "\"}") }))
	rapid.Check(t, func(t *rapid.T) {
		value := data.Draw(t, "value")
		c := change("c", string(data.Draw(t, "key")), value)
		c.Records[0].Headers = []kgo.RecordHeader{{Key: string(data.Draw(t, "header")), Value: value}}
		dropped := trail.Change{Table: string(data.Draw(t, "table")), Op: text.Draw(t, "op")}
		line := render(JSON, transaction, c, dropped)
		for shown, lines := range map[string]int{line: 1, render(Text, transaction, c, dropped): 5} {
			unsafe := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' || r == '\u2028' }
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unsafe) || strings.Count(shown, "\n") != lines {
				t.Fatalf("printed %q", shown)
			}
		}

		var parsed struct {
			Changes []struct {
				Value    any
				Encoding string `json:"value_encoding"`
			}
		}
		if err := json.Unmarshal([]byte(line), &parsed); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		var want any
		switch parsed.Changes[0].Encoding {
		case "text":
			want = string(value)
		case "base64":
			want = base64.StdEncoding.EncodeToString(value)
		default:
			_ = json.Unmarshal(value, &want) // nil stays nil
		}
		if !reflect.DeepEqual(parsed.Changes[0].Value, want) {
			t.Fatalf("%q became %s", value, line)
		}
	})
}

func TestAFailedTransactionIsNeverPrintedAsWhole(t *testing.T) {
	failure := errors.New("gone")
	for size, printed := range map[int]bool{10: false, heldBytes: true} {
		var out bytes.Buffer
		changes := []trail.Change{change("c", "1", bytes.Repeat([]byte("x"), size))}
		err := (&printer{layout: JSON, out: &out}).print(&transaction, each(changes, failure))
		if !errors.Is(err, failure) || out.Len() > 0 != printed || strings.Contains(out.String(), "bookmark") {
			t.Errorf("with a value of %d bytes: %d bytes printed, and %v", size, out.Len(), err)
		}
	}
}
