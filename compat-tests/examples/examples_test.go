package examples

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var (
	kafka  *testbed.Kafka
	worker *testbed.Worker
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 8, func(t testbed.T) {
		kafka = testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"log.cleaner.backoff.ms": "100"}})
		properties := kafka.SchemalessProperties()
		worker = testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	})
}

var pages = []string{"rules", "ordered-dialect", "net-changes", "oversize-rows", "compacted-topics", "ddl-events"}

func TestExamples(t *testing.T) {
	for _, name := range pages {
		page, err := os.ReadFile("../../docs/" + name + ".md")
		examples := parsePage(string(page))
		if len(examples) == 0 {
			t.Fatalf("%s.md has no examples: %v", name, err)
		}
		for _, e := range examples {
			t.Run(name+"/"+e.title, func(t *testing.T) {
				t.Parallel()
				r := start(t, e.server)
				for _, b := range e.blocks {
					r.step(block{b.kind, shop.ReplaceAllString(b.body, r.db.Name)})
				}
			})
		}
	}
}

var shop = regexp.MustCompile(`\bshop\b`)

// sentinel is a table whose rows tell that the connector has read all before them.
const sentinel = "end_of_example"

// A run is that of one example.
type run struct {
	*testing.T
	db        *testbed.AnyDatabase
	connector *testbed.Connector
	created   bool
	stopped   bool
	marks     int              // rows of the sentinel
	shown     map[string]int64 // the next offset, by topic and partition
}

func start(t *testing.T, server string) *run {
	db := testbed.NewAnyDatabase(t, server)
	db.Exec(t, "CREATE TABLE "+sentinel+" (id int PRIMARY KEY)")
	return &run{T: t, db: db, connector: worker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), shown: map[string]int64{}}
}

func (r *run) step(b block) {
	switch b.kind {
	case "sql":
		r.resume()
		r.db.Exec(r, b.statements()...)
	case "properties":
		r.configure(b.lines())
	case "properties validated":
		r.connector.Set(b.lines()...)
	case "text report":
		r.must(compare([]string{oneLine(r.validate())}, []string{oneLine(b.body)}))
	case "text":
		r.catchUp()
		r.must(compare(r.newRecords(), b.lines()))
	case "text compacted":
		r.catchUp()
		r.awaitCompacted(b.lines())
	case "text failure":
		trace, _ := worker.AwaitState(r, r.db.Name, "FAILED").Failure()
		r.must(compare([]string{trace}, []string{"…" + strings.Join(b.lines(), " ") + "…"}))
	default:
		r.Fatalf("a block of kind %q cannot be run", b.kind)
	}
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(strings.ReplaceAll(err.Error(), r.db.Name, "shop"))
	}
}

func (r *run) configure(settings []string) {
	if r.created {
		r.stop()
	}
	r.connector.Submit(settings...)
	if !r.created {
		r.db.AwaitStreaming(r)
	}
	r.created = true
	r.resume()
}

func (r *run) stop() {
	r.connector.Stop()
	r.db.AwaitStopped(r)
	r.stopped = true
}

func (r *run) resume() {
	if r.stopped {
		worker.Do(r, http.MethodPut, r.connector.Path("/resume"), nil)
		r.db.AwaitStreaming(r)
		r.stopped = false
	}
}

// catchUp stops the connector too, since topics get their records in any order.
func (r *run) catchUp() {
	r.resume()
	r.marks++
	r.db.Exec(r, fmt.Sprintf("INSERT INTO %s VALUES (%d)", sentinel, r.marks))
	r.connector.Await(func() error {
		if n := kafka.Count(r, r.db.Topic(sentinel)); n < int64(r.marks) {
			return fmt.Errorf("the connector has not reached row %d of %s", r.marks, sentinel)
		}
		return nil
	})
	r.stop()
}

// newRecords leaves out Debezium's topic of schema changes, which is named as the prefix.
func (r *run) newRecords() (lines []string) {
	topics := slices.DeleteFunc(kafka.Topics(r), func(topic string) bool {
		return !strings.HasPrefix(topic, r.db.Name+".")
	})
	for _, rec := range kafka.Read(r, topics...) {
		place, line := fmt.Sprint(rec.Topic, "/", rec.Partition), lineOf(rec)
		if rec.Offset >= r.shown[place] && !strings.Contains(line, sentinel) {
			lines, r.shown[place] = append(lines, line), rec.Offset+1
		}
	}
	return lines
}

func (r *run) awaitCompacted(want []string) {
	var topics []string
	for _, line := range want {
		topics = append(topics, strings.Fields(line)[0])
	}
	kafka.AwaitCompacted(r, slices.Compact(topics), func(records []*kgo.Record) error {
		var got []string
		for _, rec := range records {
			got = append(got, lineOf(rec))
		}
		return compare(got, want)
	})
}

func lineOf(rec *kgo.Record) string {
	orNull := func(b []byte) string {
		if b == nil {
			return "null"
		}
		return string(b)
	}
	line := rec.Topic + " " + orNull(rec.Key) + " " + orNull(rec.Value)
	for _, h := range rec.Headers {
		if strings.HasPrefix(h.Key, "__spoor") {
			line += " " + h.Key + "=" + string(h.Value)
		}
	}
	return line
}

func compare(got, want []string) error {
	if slices.EqualFunc(got, want, fits) {
		return nil
	}
	var shown strings.Builder
	for _, line := range got {
		fmt.Fprintf(&shown, "%.1500s\n", line)
	}
	return fmt.Errorf("got:\n%sthe page has:\n%s", &shown, strings.Join(want, "\n"))
}
