package transforms

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/java"
)

// runWithText gives a text to a transform, in place of the string that a
// sample record has at a path of slots.
func runWithText(t *rapid.T, planner connect.StepPlanner, rec envelope.Record, text string, path ...int) {
	rec.Value = rec.Value.Clone()
	at := &rec.Value
	for _, slot := range path {
		at = &at.Items()[slot]
	}
	*at = envelope.String(text)
	step, err := planner(rec.Shape)
	if err != nil {
		t.Fatal(err)
	}
	_, err = step(&rec, new(envelope.Arena))
	if _, isNotice := errors.AsType[*connect.Notice](err); err != nil && !isNotice {
		return
	}
	if _, err := (recording{Written: map[string]string{}}).describe(rec); err != nil {
		t.Fatalf("the result does not fit its schema: %v", err)
	}
}

func mustPlan(t *testing.T, class string, config map[string]string) connect.StepPlanner {
	planner, err := newPlanner(t, vectors.Plugin{Class: class, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	return planner
}

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(s []string) string { return strings.Join(s, "") })
}

func jsonText(depth int) *rapid.Generator[string] {
	scalar := rapid.SampledFrom([]string{"null", "1", "3000000000", "2.5", "true", `"s"`, "[]", "{}"})
	if depth == 0 {
		return scalar
	}
	member := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{`"a":`, `"b":`, `"":`}).Draw(t, "name") + jsonText(depth-1).Draw(t, "member")
	})
	return rapid.OneOf(scalar,
		rapid.Map(rapid.SliceOfN(jsonText(depth-1), 1, 3), func(s []string) string { return "[" + strings.Join(s, ",") + "]" }),
		rapid.Map(rapid.SliceOfN(member, 1, 2), func(s []string) string { return "{" + strings.Join(s, ",") + "}" }))
}

func TestAnyPayloadIsExpandedToFitItsSchemaOrLeftAlone(t *testing.T) {
	rec := load(t, "outbox").record(t, "insert")
	for _, keep := range [][2]string{{"ignore", "ignore"}, {"optional_bytes", "optional_string"}} {
		planner := mustPlan(t, "io.debezium.transforms.outbox.EventRouter", map[string]string{
			"table.expand.json.payload": "true", "table.json.payload.null.behavior": keep[0], "table.json.payload.empty.array.behavior": keep[1],
		})
		rapid.Check(t, func(t *rapid.T) {
			runWithText(t, planner, rec, `{"x":[`+jsonText(3).Draw(t, "first")+","+jsonText(3).Draw(t, "second")+"]}", 1, 4)
		})
	}
}

// Debezium keeps either x or y, by the order of a hash set.
func TestExpansionKeepsWhatOnlySomeItemsHave(t *testing.T) {
	planner := mustPlan(t, "io.debezium.transforms.outbox.EventRouter", map[string]string{"table.expand.json.payload": "true"})
	const want = `{"a":[{"o":{"x":1,"y":null}},{"o":{"x":null,"y":2}}]}`
	if got, _ := load(t, "outbox").outcome(t, planner, "hard.4"); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASparsePayloadDoesNotSwell(t *testing.T) {
	var wide []string
	for i := range 900 {
		wide = append(wide, fmt.Sprintf(`"f%d":1`, i))
	}
	rec, arena := load(t, "outbox").record(t, "insert"), new(envelope.Arena)
	rec.Value.Items()[1].Items()[4] = envelope.String(`{"a":[{` + strings.Join(wide, ",") + "}" + strings.Repeat(",{}", 1000) + "]}")
	step, err := mustPlan(t, "io.debezium.transforms.outbox.EventRouter", map[string]string{"table.expand.json.payload": "true"})(rec.Shape)
	if err == nil {
		_, err = step(&rec, arena)
	}
	if _, isNotice := errors.AsType[*connect.Notice](err); !isNotice || rec.Value.Kind() != envelope.KindBytes || arena.Size() > 10<<20 {
		t.Errorf("got %v with %d bytes, want a notice and the text as it was", err, arena.Size())
	}
}

func TestNoTextMakesATransformPanic(t *testing.T) {
	zones := mustPlan(t, "io.debezium.transforms.TimezoneConverter", map[string]string{"converted.timezone": "Asia/Tokyo"})
	event, beat := load(t, "debezium").record(t, "infinite"), load(t, "kafka")
	rapid.Check(t, func(rt *rapid.T) {
		runWithText(rt, zones, event, textOf("2024", "-02-29", "T", "10:20:30", ".5", "Z", "+", "-", "05:30", ":").Draw(rt, "time"), 0, 0)

		literal := textOf("[", "]", "{", "}", ",", ":", `"`, `\`, " ", "1", "300", "2.5", "e9", "null", "a", "2024-02-29").Draw(rt, "literal")
		planner := mustPlan(t, "org.apache.kafka.connect.transforms.InsertHeader", map[string]string{"header": "h", "value.literal": literal})
		if got, _ := beat.outcome(t, planner, "beat"); !strings.HasPrefix(got, "headers h=") {
			rt.Fatalf("got %s", got)
		}
	})
}

func TestOtherScriptLanguagesAreRefusedWithTheWayOut(t *testing.T) {
	for _, language := range []string{"jsr223.groovy", "jsr223.graal.js", "wasm.chicory"} {
		_, err := newPlanner(t, vectors.Plugin{Class: "io.debezium.transforms.Filter", Config: map[string]string{"language": language, "condition": "true"}})
		if err == nil || !strings.Contains(err.Error(), "set language=expr") {
			t.Errorf("%s: got %v", language, err)
		}
	}
}

func TestKafkasFilterRefusesACondition(t *testing.T) {
	_, err := newPlanner(t, vectors.Plugin{Class: "org.apache.kafka.connect.transforms.Filter", Config: map[string]string{"condition": "true"}})
	if err == nil || !strings.Contains(err.Error(), "io.debezium.transforms.Filter") {
		t.Errorf("got %v", err)
	}
}

// Debezium names all by the first route that it saw.
func TestEachRouteOfTheOutboxHasItsOwnSchemaName(t *testing.T) {
	event := load(t, "outbox").record(t, "insert")
	step, err := mustPlan(t, "io.debezium.transforms.outbox.EventRouter", map[string]string{
		"table.fields.additional.placement": "type:envelope", "table.expand.json.payload": "true",
	})(event.Shape)
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"a", "b", "a"} {
		rec := event
		rec.Value.Items()[1].Items()[1] = envelope.String(route)
		if _, err := step(&rec, new(envelope.Arena)); err != nil || rec.Shape.Value.Name != "s.public.outbox."+route+".Value" || rec.Shape.Cost() == 0 {
			t.Errorf("route %s: got %v, and the schema %s at a cost of %d", route, err, rec.Shape.Value.Name, rec.Shape.Cost())
		}
	}
}

// In Java a struct's hash has that of an enum in it, which changes with each JVM.
func TestAStructIsPartitionedByItsContent(t *testing.T) {
	planner := mustPlan(t, "io.debezium.transforms.partitions.PartitionRouting", map[string]string{"partition.payload.fields": "before", "partition.topic.num": "1000000"})
	want := fmt.Sprint("partition ", (((31+3)*31+java.StringHash("gone"))*31&math.MaxInt32)%1000000)
	if got, _ := load(t, "debezium").outcome(t, planner, "event.3"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
