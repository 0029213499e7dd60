package pipeline

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

func TestACutKeepsKeysAndCharactersAndAllThatFits(t *testing.T) {
	text := envelope.Required(envelope.TypeString)
	structOf := func(fields ...envelope.Field) *envelope.Schema {
		return envelope.Schema{Type: envelope.TypeStruct, Optional: true, Fields: fields}.Intern()
	}
	id := envelope.Field{Name: "id", Schema: text}
	row := structOf(id, envelope.Field{Name: "a", Schema: text}, envelope.Field{Name: "b", Schema: text})
	event := structOf(envelope.Field{Name: "before", Schema: row}, envelope.Field{Name: "after", Schema: row},
		envelope.Field{Name: "op", Schema: text}, envelope.Field{Name: "source", Schema: structOf(id)})
	shape := envelope.NewShape(envelope.Shape{Key: structOf(id), Value: event})
	encode, _ := jsonenc.Plan(event, jsonenc.Options{})
	size := func(rec envelope.Record) int { b, _ := encode([]byte{}, rec.Value); return len(b) }

	rapid.Check(t, func(t *rapid.T) {
		draw := func() envelope.Value {
			return envelope.String(strings.Repeat(rapid.StringOfN(rapid.SampledFrom([]rune("a\"é€😀")), 1, 4, -1).Draw(t, "text"), rapid.IntRange(0, 200).Draw(t, "times")))
		}
		key := draw()
		rec := envelope.Record{Shape: shape, Value: envelope.List([]envelope.Value{
			envelope.List([]envelope.Value{key, draw(), draw()}), envelope.List([]envelope.Value{key, draw(), draw()}), envelope.String("u"), {},
		})}
		limit := rapid.IntRange(0, size(rec)-1).Draw(t, "limit")
		var shorter envelope.Record
		var fields []string
		fitted := leastCut(limit, func(c cut) bool {
			shorter, fields = c.apply(&rec)
			return size(shorter) <= limit
		})
		if least, _ := (cut{}).apply(&rec); fitted != (size(least) <= limit) {
			t.Fatalf("fitted is %v, though the shortest has %d bytes", fitted, size(least))
		} else if !fitted {
			return
		}
		if spare := limit - size(shorter); spare < 0 || spare >= len(`\uD83D\uDE00`)*len(fields) {
			t.Fatalf("%d bytes are to spare", spare)
		}
		for image, name := range []string{"before.", "after."} {
			for i, f := range row.Fields {
				whole, kept := rec.Value.Items()[image].Items()[i].Text(), shorter.Value.Items()[image].Items()[i].Text()
				isCut := whole != kept
				if !strings.HasPrefix(whole, kept) || !utf8.ValidString(kept) || isCut != slices.Contains(fields, name+f.Name) || isCut && f == id {
					t.Fatalf("%s%s went from %q to %q, and the list is %v", name, f.Name, whole, kept, fields)
				}
			}
		}
	})
}
