package transforms

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

var vectorFiles = []string{"dates", "debezium", "kafka", "outbox", "scripting", "unwrap"}

// A recording holds what the real transforms made of a file of vectors. An
// outcome is "refused", "failed", "dropped", "unchanged", or the parts of the
// record that changed, as JsonConverter writes them.
type recording struct {
	Types   map[string]*vectors.Schema
	Records map[string]struct {
		Topic      string
		Key, Value []json.RawMessage   // a type's name and a value
		Headers    [][]json.RawMessage // each with its own name first
		Partition  *int32
		Timestamp  *int64
	}
	Cases map[string]struct { // by their lines
		vectors.Plugin
		Want map[string]string
	}
	Written  map[string]string            // schemas, by the checksums that stand for them
	Defaults map[string]map[string]string // of each class's settings
}

func load(t testing.TB, file string) (r recording) {
	vectors.Load(t, "testdata/"+file+".record", &r)
	return r
}

func (r recording) record(t testing.TB, name string) (rec envelope.Record) {
	read := func(pair []json.RawMessage) (*envelope.Schema, envelope.Value) {
		if pair == nil {
			return nil, envelope.Value{}
		}
		schema := r.Types[string(vectors.Bytes(t, pair[0]))].Build(t)
		return schema, vectors.Value(t, schema, pair[1])
	}
	written := r.Records[name]
	shape := envelope.Shape{Topic: written.Topic}
	shape.Key, rec.Key = read(written.Key)
	shape.Value, rec.Value = read(written.Value)
	for _, h := range written.Headers {
		schema, v := read(h[1:])
		shape.Headers = append(shape.Headers, envelope.Field{Name: string(vectors.Bytes(t, h[0])), Schema: schema})
		rec.Headers = append(rec.Headers, v)
	}
	if rec.Pinned = written.Partition != nil; rec.Pinned {
		rec.Partition = *written.Partition
	}
	if rec.Stamped = written.Timestamp != nil; rec.Stamped {
		rec.Timestamp = *written.Timestamp
	}
	rec.Shape = envelope.NewShape(shape)
	return rec
}

func (r recording) describe(rec envelope.Record) (parts []string, failure error) {
	text := func(s *envelope.Schema, v envelope.Value) string {
		var encoded []byte
		encode, err := jsonenc.Plan(s, jsonenc.Options{Schemas: true, KeepNull: true})
		if err == nil {
			encoded, err = encode([]byte{}, v)
		}
		if failure = cmp.Or(failure, err); encoded == nil {
			return "none"
		}
		schema, payload, _ := strings.Cut(string(encoded[len(`{"schema":`):len(encoded)-1]), `,"payload":`)
		id := fmt.Sprintf("<%08x>", crc32.ChecksumIEEE([]byte(schema)))
		r.Written[id] = schema
		return id + payload
	}
	number := func(set bool, n int64) string {
		if !set {
			return "null"
		}
		return strconv.FormatInt(n, 10)
	}
	headers := "headers"
	for i, h := range rec.Shape.Headers {
		headers += " " + h.Name + "=" + text(h.Schema, rec.Headers[i])
	}
	parts = []string{
		"topic " + rec.Shape.Topic, "partition " + number(rec.Pinned, int64(rec.Partition)), "timestamp " + number(rec.Stamped, rec.Timestamp),
		"key " + text(rec.Shape.Key, rec.Key), "value " + text(rec.Shape.Value, rec.Value), headers,
	}
	return parts, failure
}

func newPlanner(t testing.TB, p vectors.Plugin) (connect.StepPlanner, error) {
	plugin := pluginOf(t, p.Class)
	cfg, problems := plugin.Info().Settings.Parse(p.Config)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	return plugin.(connect.Transform).NewTransform(cfg)
}

func pluginOf(t testing.TB, class string) connect.Plugin {
	all := All()
	i := slices.IndexFunc(all, func(p connect.Plugin) bool { return p.Info().Class == class })
	if i < 0 {
		t.Fatalf("no plugin has the class %s", class)
	}
	return all[i]
}

// outcome also checks that the step does not change its input.
func (r recording) outcome(t *testing.T, planner connect.StepPlanner, name string) (_ string, allocations float64) {
	in := r.record(t, name)
	before, _ := r.describe(in)
	step, err := planner(in.Shape)
	out, keep := in, true
	if step != nil && err == nil {
		var arena envelope.Arena
		allocations = testing.AllocsPerRun(3, func() {
			arena.Reset()
			out = in
			keep, err = step(&out, &arena)
		})
	}
	if now, _ := r.describe(in); !slices.Equal(now, before) {
		t.Errorf("the input was changed to %s", now)
	}
	if _, isNotice := errors.AsType[*connect.Notice](err); err != nil && !isNotice {
		return "failed", 0
	}
	if !keep {
		return "dropped", allocations
	}
	after, err := r.describe(out)
	if err != nil {
		return "failed", 0
	}
	after = slices.DeleteFunc(after, func(part string) bool { return slices.Contains(before, part) })
	return cmp.Or(strings.Join(after, "; "), "unchanged"), allocations
}

// cases returns the lines of a file's cases, and what spoor gives instead of
// Java, by the line and the record.
func cases(t *testing.T, file string) (lines []string, differences map[[2]string]string) {
	text, err := os.ReadFile("testdata/" + file + ".txt")
	page, pageErr := os.ReadFile("../../docs/compatibility.md")
	if err = cmp.Or(err, pageErr); err != nil {
		t.Fatal(err)
	}
	differences = map[[2]string]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		head, instead, _ := strings.Cut(line, " | ")
		switch words := strings.Split(head, " "); words[0] {
		case "case":
			lines = append(lines, line)
		case "differs":
			if !strings.Contains(string(page), "\n| `"+words[1]+"` |") {
				t.Errorf("the difference %s has no row in docs/compatibility.md", words[1])
			}
			for _, name := range words[2:] {
				differences[[2]string{lines[len(lines)-1], name}] = instead
			}
		}
	}
	return lines, differences
}

func TestGivesWhatJavaGave(t *testing.T) {
	for _, file := range vectorFiles {
		t.Run(file, func(t *testing.T) {
			r := load(t, file)
			lines, differences := cases(t, file)
			for _, line := range lines {
				r.check(t, line, differences)
			}
		})
	}
}

func (r recording) check(t *testing.T, line string, differences map[[2]string]string) {
	c, ok := r.Cases[line]
	if !ok {
		t.Fatalf("%s\nhas no record; make it with: make record CASE=vectors", line)
	}
	mayAllocate := c.Config["table.expand.json.payload"] == "true"
	if c.Config["language"] != "" {
		c.Config["language"], mayAllocate = "expr", true
	}
	// One transform sees all the records, so that a plan that leaks to another shows.
	planner, err := newPlanner(t, c.Plugin)
	for _, name := range slices.Sorted(maps.Keys(c.Want)) {
		got, allocations := "refused", 0.0
		if err == nil {
			got, allocations = r.outcome(t, planner, name)
		}
		want := c.Want[name]
		if instead, differs := differences[[2]string{line, name}]; differs && (got == want || !strings.Contains(got, instead)) {
			t.Errorf("%s\non %s is to differ, with %s\n%s", line, name, instead, r.contrast(want, got))
		} else if !differs && got != want {
			t.Errorf("%s\non %s\n%s", line, name, r.contrast(want, got))
		}
		if allocations > 0 && !mayAllocate {
			t.Errorf("%s\non %s makes %v allocations for each record", line, name, allocations)
		}
	}
}

func (r recording) contrast(want, got string) string {
	text := "Java:  " + want + "\nspoor: " + got
	for id, schema := range r.Written {
		if strings.Contains(want, id) != strings.Contains(got, id) && strings.Contains(want, "<") && strings.Contains(got, "<") {
			text += "\n" + id + " is " + schema
		}
	}
	return text
}

func TestEveryTransformWasRecordedAndHasJavasSettings(t *testing.T) {
	recorded := map[string]map[string]string{}
	for _, file := range vectorFiles {
		maps.Copy(recorded, load(t, file).Defaults)
	}
	for _, p := range All() {
		info := p.Info()
		if _, isTransform := p.(connect.Transform); isTransform && recorded[info.Class] == nil {
			t.Errorf("%s has no vectors", info.Class)
		}
		ours := map[string]string{}
		for _, d := range info.Settings.Definitions() {
			ours[d.Name] = d.Default
		}
		for name, want := range recorded[info.Class] {
			if got, ok := ours[name]; !ok || got != want {
				t.Errorf("%s: %s has the default %q in Java; spoor has it: %t, with %q", info.Class, name, want, ok, got)
			}
		}
	}
}
