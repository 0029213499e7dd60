package consumer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// chain spells out the settings of transforms, each given as its class and then
// key=value pairs.
func chain(transforms ...[]string) map[string]string {
	config := map[string]string{}
	var aliases []string
	for i, t := range transforms {
		alias := fmt.Sprint("t", i)
		aliases, config["transforms."+alias+".type"] = append(aliases, alias), "io.debezium.transforms."+t[0]
		for _, pair := range t[1:] {
			key, value, _ := strings.Cut(pair, "=")
			config["transforms."+alias+"."+key] = value
		}
	}
	config["transforms"] = strings.Join(aliases, ",")
	return config
}

// awaitMetrics waits until the connector's task has these values.
func (s *shop) awaitMetrics(want map[string]int) {
	s.Helper()
	testbed.Eventually(s, func() error {
		page := s.worker.Do(s, "GET", "/metrics", nil).Body
		for name, n := range want {
			line := regexp.MustCompile(`(?m)^\w*` + name + `\{connector="` + s.db.Name + `".*} (\S+)$`).FindSubmatch(page)
			if line == nil || string(line[1]) != strconv.Itoa(n) {
				return fmt.Errorf("%s is not %d: %q", name, n, line)
			}
		}
		return nil
	})
}

func TestRecordsThatValuesDropRerouteRepartitionOrFail(t *testing.T) {
	inBothModes(t, func(s *shop) {
		// By n: 1 is filtered, 2 goes to another topic, 3 to one that cannot exist, and 4 fails.
		config := chain(
			[]string{"Filter", "language=expr", "condition=value.after?.n != 1"},
			[]string{"ContentBasedRouter", "language=expr", "topic.expression=[nil, nil, topic + '.two', 'not a topic'][value.after?.n ?? 0]"},
			[]string{"partitions.PartitionRouting", "partition.payload.fields=change.id", "partition.topic.num=4"},
		)
		config["errors.tolerance"], config["errors.log.enable"], config["errors.log.include.messages"] = "all", "true", "true"
		s.stream(config)
		s.exec("INSERT INTO a VALUES (10, 0), (11, 1), (12, 2), (13, 3), (14, 4), (15, 0); INSERT INTO b VALUES (17, 2)",
			"INSERT INTO a VALUES (20, 1), (21, 4)", "DELETE FROM a WHERE id = 12")
		want := []string{"", "a.c(c10) a.c() a.c(c12) a.c() a.c() a.c(c15) b.c(c17)", "a.c() a.c()", "a.d(d12 -12)"}
		s.open(fromBeginning).expect(want...)
		s.awaitMetrics(map[string]int{
			"total_record_failures": 3, "total_record_errors": 3, "total_records_skipped": 3, "total_errors_logged": 3, "total_retries": 0,
			"spoor_task_records_filtered_total": 2,
		})
		testbed.Eventually(s, func() error {
			return testbed.Mentions(s.worker.Log(), "not a valid topic name", "after=Struct{id=14,n=4}")
		})

		// A restart sends nothing again, although the last records before it were all dropped.
		s.exec("INSERT INTO a VALUES (22, 1)")
		s.open(fromBeginning).expect(append(want, "a.c()")...)
		s.stop()
		s.resume()
		s.exec("INSERT INTO a VALUES (23, 2)")
		s.open(fromBeginning).expect(append(want, "a.c()", "a.c(c23)")...)
		s.open(trail.Config{Topics: []string{s.topic("a.two")}, FromBeginning: true}).expect("", "a.c(c12)", "a.c(c23)")

		records := kafka.Read(s, s.topic("a"), s.topic("a.two"), s.topic("b.two"))
		for _, r := range records {
			e, err := decode(r)
			if s.Must(err); r.Value != nil && int(r.Partition) != e.Key.ID%4 {
				s.Errorf("row %d is in partition %d", e.Key.ID, r.Partition)
			}
		}
		if len(records) != 7 {
			s.Errorf("the topics have %d records, want 7", len(records))
		}
	})
}

func TestAFailedTransformLosesNothingAndTheOutboxSetsTheTime(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.exec("CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text, at timestamp)")
		at := time.Now().Add(-time.Hour).Truncate(time.Second)
		config := chain([]string{"outbox.EventRouter", "route.topic.replacement=" + s.topic("${routedByValue}"), "table.field.event.timestamp=at"})
		s.stream(config)
		insert := func(id int, kind string) string {
			return fmt.Sprintf("INSERT INTO outbox VALUES (%d, %s, 'k', 'p%[1]d', to_timestamp(%[3]d) AT TIME ZONE 'UTC');", id, kind, at.Unix())
		}
		s.exec(insert(1, "'order'")+"UPDATE outbox SET payload = 'x'; DELETE FROM outbox", insert(2, "NULL")+insert(3, "'order'"))
		trace, _ := s.worker.AwaitState(s, s.db.Name, "FAILED").Failure()
		s.Must(testbed.Mentions(trace, "transform t0", "column aggregatetype is null"))
		s.Must(testbed.Mentions(s.worker.Log(), "An update of the outbox table is dropped"))

		var stored map[string]string
		s.worker.Do(s, "GET", s.route("/config"), nil).Decode(s, &stored)
		stored["errors.tolerance"] = "all"
		s.worker.Do(s, "PUT", s.route("/config"), stored)
		r := s.open(fromBeginning)
		for _, want := range []string{"", "c[p1] u[] d[]", "c[] c[p3]"} {
			tx, err := r.Next(r.ctx)
			s.Must(err)
			var got []string
			for c, err := range tx.Changes(r.ctx) {
				s.Must(err)
				var values []string
				for _, record := range c.Records {
					values = append(values, strings.Trim(string(record.Value), `"`))
					if !record.Timestamp.Equal(at) || record.Topic != s.topic("order") {
						s.Errorf("a record is in %s with the time %v, want %v", record.Topic, record.Timestamp, at)
					}
				}
				got = append(got, fmt.Sprintf("%s%s", c.Op, values))
			}
			if strings.Join(got, " ") != want {
				s.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
