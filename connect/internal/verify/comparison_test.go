package verify

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
)

const unwrap = "transforms.u.type=debezium.T.ExtractNewRecordState"

var pipelines = map[string][]string{
	"events":      {},
	"no schemas":  {"key.converter.schemas.enable=false", "value.converter.schemas.enable=false"},
	"string keys": {"key.converter=org.apache.kafka.connect.storage.StringConverter"},
	"unwrapped":   {"transforms=u", unwrap},
	"rewritten":   {"transforms=u", unwrap, "transforms.u.delete.tombstone.handling.mode=rewrite", "transforms.u.add.fields=op,table,lsn,source.ts_ms"},
	"bare key": {
		"transforms=u,k,r", unwrap, "transforms.u.delete.tombstone.handling.mode=delete-to-tombstone",
		"transforms.k.type=kafka.T.ExtractField$Key", "transforms.k.field=id",
		"transforms.r.type=kafka.T.RegexRouter", "transforms.r.regex=shop.(.*)", "transforms.r.replacement=$1",
	},
	"tagged": {"transforms=l", "transforms.l.type=debezium.T.ByLogicalTableRouter", "transforms.l.topic.regex=shop.*", "transforms.l.topic.replacement=all"},
}

// listed gives each finding as "kind id columns".
func listed(r Result) (lines []string) {
	for _, f := range r.Findings {
		id := strings.FieldsFunc(string(f.Key), func(r rune) bool { return r < '0' || r > '9' })
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Kind, " ", strings.Join(id, ","), " ", strings.Join(f.Columns, ","))))
	}
	return lines
}

func (w *world) expect(r Result, verdict string, findings ...string) {
	w.Helper()
	if r.Verdict != verdict || !slices.Equal(listed(r), findings) {
		w.Fatalf("got %s %q (%s %q), want %s %q", r.Verdict, listed(r), r.Reason, r.Notes, verdict, findings)
	}
}

func (w *world) fill(n int64) {
	for id := range n {
		w.put(id+1, item{id, fmt.Sprint("a body of some length ", id), "note"})
	}
}

// churn has keys above 10 change at every turn, with a stream that lags and now and then
// starts again from an older offset.
func (w *world) churn(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	floor := len(w.log)
	w.streamTo(floor)
	w.meanwhile = func() {
		for range random.IntN(12) {
			id := 11 + random.Int64N(1+random.Int64N(140))
			row, exists := w.rows[id]
			if row.n, row.note = random.Int64N(3), "note"; !exists || random.IntN(2) == 0 {
				row.body = fmt.Sprint("another body, number ", random.IntN(3))
			}
			if exists && random.IntN(4) == 0 {
				w.remove(id)
			} else {
				w.put(id, row)
			}
		}
		w.streamTo(w.streamed + random.IntN(len(w.log)-w.streamed+1))
	}
}

func TestWritesRaiseNoAlarmAndHideNoDifference(t *testing.T) {
	for name, settings := range pipelines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(6) {
				t.Log("seed", seed)
				w := newWorld(t, settings...)
				w.fill(100)
				w.churn(seed)
				if w.expect(w.verify(false), Equal); w.scans != 1 {
					t.Errorf("the table was scanned %d times", w.scans)
				}

				w.rows[0] = item{note: "note"}
				w.remove(1)
				w.rows[1] = item{note: "note"}
				delete(w.rows, 2)
				w.rows[3] = item{99, w.rows[3].body, "note"}
				w.rows[4] = item{w.rows[4].n, "another", "another"}
				w.rows[5] = item{1, "never published", "note"}
				w.remove(5)
				w.rows[5] = item{1, "never published", "note"}
				w.put(5, item{2, "never published", "note"})
				w.put(6, item{1, "body", ""})
				planted := []string{"missing 0", "missing 1", "extra 2", "different 3 n", "different 4 body,note", "placeholder 5 body", "default 6 note"}
				w.expect(w.verify(false), Different, planted...)

				repaired := w.verify(true)
				if w.expect(repaired, Undecided, planted...); repaired.Counts.Repaired != 6 {
					t.Errorf("got %+v, want 6 repaired", repaired.Counts)
				}
				w.expect(w.verify(false), Undecided, "default 6 note")
			}
		})
	}
}

func TestResentChangesRaiseNoAlarm(t *testing.T) {
	for seed := range uint64(20) {
		w, random := newWorld(t, pipelines["no schemas"]...), rand.New(rand.NewPCG(seed, 1))
		w.fill(50)
		for id := range int64(50) {
			w.put(id+1, item{7, "changed", "note"})
		}
		w.churn(seed)
		churn, crashes := w.meanwhile, 3
		w.meanwhile = func() {
			if churn(); crashes > 0 && random.IntN(5) == 0 {
				crashes, w.streamed = crashes-1, 0
				w.streamTo(random.IntN(100))
			}
		}
		w.expect(w.verify(false), Equal)
	}
}

func TestAKeyThatIsWrongAndBusyIsUndecided(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.meanwhile = func() {
		w.put(2, item{1, "published", "note"})
		w.rows[2] = item{2, "real", "note"}
	}
	w.expect(w.verify(true), Undecided, "undecided 2")
}

func TestDefaultsAreToldFromDifferences(t *testing.T) {
	const keepNull = "value.converter.replace.null.with.default=false"
	w := newWorld(t, keepNull)
	w.put(1, item{note: "none"})
	w.rows[1] = item{}
	w.put(2, item{})
	w.expect(w.verify(false), Different, "different 1 note")

	w = newWorld(t, keepNull, "transforms=u,m", unwrap, "transforms.m.type=kafka.T.MaskField$Value", "transforms.m.fields=note", "transforms.m.replacement=x")
	w.put(1, item{})
	r := w.verify(false)
	if w.expect(r, Undecided, "default 1 note"); !strings.Contains(r.Notes[0], "transforms.m.replace.null.with.default=false") {
		t.Errorf("the notes lack the cure: %q", r.Notes)
	}
}

func TestZeroIsNoPlaceholder(t *testing.T) {
	w := newWorld(t)
	w.put(1, item{5, "body", "note"})
	w.put(1, item{0, "body", "note"})
	w.rows[1] = item{5, "body", "note"}
	w.expect(w.verify(false), Different, "different 1 n")
}

func TestRenamedAndDroppedColumns(t *testing.T) {
	w := newWorld(t, "transforms=u,r", unwrap, "transforms.r.type=kafka.T.ReplaceField$Value", "transforms.r.renames=body:text", "transforms.r.exclude=n")
	w.fill(3)
	w.put(1, item{5, w.rows[1].body, "note"})
	w.rows[2] = item{5, w.rows[2].body, "note"}
	w.rows[3] = item{5, "other", "note"}
	w.expect(w.verify(false), Different, "different 3 text")
}

func TestCutStringsAreComparedAsFarAsTheyGo(t *testing.T) {
	for _, settings := range [][]string{nil, {"transforms=u,r", unwrap, "transforms.r.type=kafka.T.ReplaceField$Value", "transforms.r.renames=n:m"}} {
		w := newWorld(t, settings...)
		for id, published := range []string{"a long body, of", "a lung body, of", "a long body, of", "a long body, of which there is more"} {
			w.rows[int64(id)] = item{0, "a long body, of which", "note"}
			r := w.publish(w.event("c", int64(id), item{0, published, "note"}))
			if id != 2 {
				r.Headers = []kgo.RecordHeader{{Key: cutHeader, Value: []byte(`["after.body"]`)}}
			}
			w.produce(int64(id), r)
		}
		w.expect(w.verify(false), Different, "different 1 body", "different 2 body", "different 3 body")
	}
}

func TestATruncateEndsTheKeysBeforeIt(t *testing.T) {
	w := newWorld(t)
	w.fill(9)
	survivor := w.rows[5]
	w.truncate()
	w.fill(3)
	w.expect(w.verify(false), Equal)
	w.rows[5] = survivor
	delete(w.rows, 2)
	w.expect(w.verify(false), Different, "missing 5", "extra 2")
}

func TestATruncateInOneBatchWithOtherRecords(t *testing.T) {
	verify := func(settings ...string) (*world, Result) {
		w := newWorld(t, settings...)
		w.fill(4)
		w.truncate()
		w.fill(2)
		w.streamTo(len(w.log))
		for _, r := range slices.Concat(w.partitions[:]...) {
			r.Timestamp = time.UnixMilli(1)
		}
		delete(w.rows, 2)
		return w, w.verify(false)
	}
	w, result := verify()
	w.expect(result, Different, "extra 2")
	w, result = verify("transforms=drop", "transforms.drop.type=kafka.T.ReplaceField$Value", "transforms.drop.exclude=ts_ns")
	w.expect(result, Undecided, "undecided 2", "undecided 4")
}

func TestForeignRecords(t *testing.T) {
	w := newWorld(t, pipelines["no schemas"]...)
	w.fill(4)
	w.streamTo(len(w.log))
	for id, record := range [][2]string{
		{`{"id":1}`, `not JSON`}, {`{"id":2}`, `{"id":2,"n":1}`}, {`{"id":3}`, `{"after":{"id":3,"n":"2","body":"a body of some length 2","note":"note"},"op":"u"}`},
		{`{"id":4,"part":7}`, `{}`}, {`key 8`, `{}`}, {`key 9`, `{}`},
	} {
		w.produce(int64(id+1), &kgo.Record{Key: []byte(record[0]), Value: []byte(record[1])})
	}
	w.produce(6, &kgo.Record{Key: []byte("key 9")})
	w.produce(6, &kgo.Record{Value: []byte("no key")})
	r := w.verify(true)
	if w.expect(r, Different, "extra 8", "extra 4,7", "different 1", "different 2", "different 3 n"); r.Counts.Repaired != 3 || w.scans != 1 {
		t.Errorf("got %+v in %d scans, want 3 repaired in 1", r.Counts, w.scans)
	}
}

func TestLostHistoryLeavesKeysUndecided(t *testing.T) {
	for lost, want := range map[losses][]string{
		{expired: true}:    {"missing 3", "extra 2", "undecided 9"},
		{tombstones: true}: {"missing 3", "missing 9", "undecided 2"},
		{overtaken: true}:  {"undecided 2", "undecided 3", "undecided 9"},
	} {
		w := newWorld(t)
		w.fill(3)
		w.remove(3)
		delete(w.rows, 2)
		w.rows[3], w.rows[9], w.lost = item{}, item{}, lost
		if got := listed(w.verify(false)); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", lost, got, want)
		}
	}
}

func TestAKeyInTwoPartitionsGoesByItsLatestRecord(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.streamTo(len(w.log))
	for id, partition := range map[int64]int64{1: 0, 2: 0} {
		w.rows[id] = item{9, "moved", "note"}
		w.produce(partition, w.publish(w.event("u", id, w.rows[id])))
	}
	w.expect(w.verify(false), Equal)
}

func TestDroppedDeletesCannotBeRepaired(t *testing.T) {
	w := newWorld(t, "transforms=u", unwrap, "transforms.u.delete.tombstone.handling.mode=drop")
	w.fill(2)
	w.remove(2)
	r := w.verify(true)
	if w.expect(r, Different, "extra 2"); r.Findings[0].Repaired || len(r.Notes) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestARepairPutsBackARowOfAnotherTableThatItsDeleteHasMet(t *testing.T) {
	w, other := newWorld(t), newWorld(t)
	other.publish = func(rec envelope.Record) *kgo.Record {
		w.produce(rec.Key.Items()[0].Int(), w.publish(rec))
		return nil
	}
	w.fill(2)
	delete(w.rows, 2)
	logged := len(w.log)
	other.meanwhile = func() {
		if len(w.log) > logged { // as if its insert had come just before the delete
			other.rows[2] = item{1, "body", "note"}
		}
	}
	w.read = map[int32]int64{}
	of := subjectsOf([]*table{w.setup.survey(t.Context(), w, tabular.Table{Name: "a"}), w.setup.survey(t.Context(), other, tabular.Table{Name: "b"})})[0]
	job := NewJob(Options{Request: Request{Repair: true}, Scope: new(secrets.Scope), Log: slog.Default()})
	r, err := job.compare(t.Context(), w.setup, of, w, map[tabular.Tables]bool{})
	must(t, err)
	if w.expect(r, Equal, "missing 2"); r.Counts != (Counts{Missing: 1, Repaired: 1}) || len(other.log) != 1 {
		t.Errorf("got %+v, and %d rows published again", r.Counts, len(other.log))
	}
}

func TestWhatCannotBeJudgedSaysWhy(t *testing.T) {
	for why, settings := range map[string][]string{
		"only JSON and Avro":   {"value.converter=org.apache.kafka.connect.storage.StringConverter"},
		"transform f drops":    {"transforms=f", "transforms.f.type=debezium.T.Filter", "transforms.f.language=expr", "transforms.f.condition=value.op == 'r'"},
		"transform u chooses":  {"transforms=u", unwrap, "transforms.u.route.by.field=note"},
		"drop its records":     {"transforms=f", "transforms.f.type=kafka.T.Filter"},
		"flatten whole events": {"transforms=f", "transforms.f.type=kafka.T.Flatten$Value"},
		"no struct of the row": {"transforms=u,e", unwrap, "transforms.e.type=kafka.T.ExtractField$Value", "transforms.e.field=n"},
		"no column":            {"transforms=e", "transforms.e.type=kafka.T.ExtractField$Value", "transforms.e.field=source"},
		"more than the row":    {"transforms=k", "transforms.k.type=kafka.T.ValueToKey", "transforms.k.fields=ts_ms"},
	} {
		if r := newWorld(t, settings...).verify(false); r.Verdict != Unjudged || !strings.Contains(r.Reason, why) {
			t.Errorf("got %s: %s; want %q", r.Verdict, r.Reason, why)
		}
	}
}

func TestATableIsNotJudgedDuringItsReload(t *testing.T) {
	w := newWorld(t)
	w.rows[1], w.reloads = item{}, []tabular.Reload{{Table: "item", State: tabular.ReloadRunning}}
	w.expect(w.verify(false), Unjudged)
	w.reloads[0].State = tabular.ReloadStopped
	w.expect(w.verify(false), Different, "missing 1")
}

func TestRowsThatShareAKey(t *testing.T) {
	w := newWorld(t, "transforms=u,k", unwrap, "transforms.k.type=kafka.T.ValueToKey", "transforms.k.fields=n")
	w.fill(3)
	w.put(6, item{2, "the same n as row 3", "note"})
	w.expect(w.verify(true), Different, "shared 2")
}
