//go:build large

package takeover

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A zoo is a cluster whose connectors each have a table of their name, with the
// rows 1, 2, 3 and so on. The first is in the snapshot.
type zoo struct {
	*cluster
	rows map[string]int
}

func (z *zoo) topic(name string) string { return z.prefix(name) + ".public." + name }

func (z *zoo) insert(names ...string) {
	z.Helper()
	for _, name := range names {
		z.rows[name]++
		z.db.Exec(z, "INSERT INTO "+name+" VALUES ($1)", z.rows[name])
	}
}

func (z *zoo) create(w *testbed.Worker, names ...string) {
	z.Helper()
	for _, name := range names {
		z.db.Exec(z, "CREATE TABLE "+name+" (id int PRIMARY KEY)")
		z.insert(name)
		w.Create(z, name, z.config(name, settings{"table.include.list": "public." + name}))
	}
	for _, name := range names {
		z.db.AwaitStreaming(z, z.prefix(name))
	}
	z.expectEachRowOnce(names...)
}

func (z *zoo) expectEachRowOnce(names ...string) {
	z.Helper()
	for _, name := range names {
		for i, r := range z.kafka.AwaitRecords(z, z.topic(name), z.rows[name]) {
			var event struct {
				Op    string
				After struct{ ID int }
			}
			z.Must(json.Unmarshal(r.Value, &event))
			if event.After.ID != i+1 || (event.Op == "r") != (i == 0) {
				z.Fatalf("record %d of connector %s is %s", i+1, name, r.Value)
			}
		}
	}
}

// rest leaves one connector paused and one stopped, each with a change to come.
func (z *zoo) rest(w *testbed.Worker) {
	z.Helper()
	z.put(w, "paused", "pause", "PAUSED")
	z.put(w, "stopped", "stop", "STOPPED")
	z.insert("paused", "stopped")
}

// expectRestAndResume lets a running connector show first that there was time
// for the others to publish.
func (z *zoo) expectRestAndResume(w *testbed.Worker, running ...string) {
	z.Helper()
	z.insert(running...)
	z.expectEachRowOnce(running...)
	for name, state := range map[string]string{"paused": "PAUSED", "stopped": "STOPPED"} {
		z.awaitState(w, name, state)
		if n := len(z.kafka.Read(z, z.topic(name))); n != z.rows[name]-1 {
			z.Errorf("connector %s has published %d of its %d rows", name, n, z.rows[name])
		}
		z.put(w, name, "resume", "RUNNING")
		z.insert(name)
		z.expectEachRowOnce(name)
	}
}

// configRecords returns those about one connector, or with "" all but session keys.
func (z *zoo) configRecords(connector string) (records []string) {
	z.Helper()
	for _, r := range z.kafka.Read(z, z.properties["config.storage.topic"]) {
		if key := string(r.Key); strings.Contains(key, "-"+connector) && key != "session-key" {
			records = append(records, key+" "+string(r.Value))
		}
	}
	return records
}

func (z *zoo) awaitSink(file, source string) {
	z.Helper()
	testbed.Eventually(z, func() error {
		text, err := os.ReadFile(file)
		if lines := strings.Count(string(text), "\n"); err == nil && lines != z.rows[source] {
			err = fmt.Errorf("the sink has written %d records, want %d", lines, z.rows[source])
		}
		return err
	})
}

func TestConnectorsKeepTheirStates(t *testing.T) {
	inBothModes(t, func(c *cluster) {
		z := &zoo{c, map[string]int{}}
		c.java.Start(c)
		z.create(c.java, "running", "paused", "stopped", "quiet")
		z.insert("running", "paused", "stopped")
		z.expectEachRowOnce("running", "paused", "stopped")
		file := filepath.Join(c.TempDir(), "sink")
		sink := "sink_" + c.db.Name // its consumer group is named after it
		c.java.Create(c, sink, settings{"connector.class": "FileStreamSink", "topics": z.topic("running"), "file": file})
		z.awaitSink(file, "running")
		z.rest(c.java)
		z.expectRefusalToJoin()

		c.java.Stop(c)
		if o := c.storedOffset("quiet", c.prefix("quiet")); o.Snapshot == "" {
			c.Fatalf("the offset is not that of a snapshot's last row: %+v", o)
		}
		before, sinkBefore := z.configRecords(""), z.configRecords(sink)
		c.spoor.Start(c)
		c.awaitState(c.spoor, "running", "RUNNING")
		c.awaitState(c.spoor, "paused", "PAUSED")
		c.awaitState(c.spoor, "stopped", "STOPPED")
		if trace, _ := c.awaitState(c.spoor, sink, "FAILED").Failure(); !strings.Contains(trace, "FileStreamSink") || !strings.Contains(trace, "only the source connectors") {
			c.Errorf("the sink shows %q", trace)
		}
		// Connect leaves fencing until a task is to start, and spoor does not.
		isFencing := func(record string) bool { return strings.HasPrefix(record, "tasks-fencing-stopped") }
		if added := slices.DeleteFunc(z.configRecords("")[len(before):], isFencing); len(added) > 0 {
			c.Errorf("the takeover has written to the config topic: %q", added)
		}
		z.expectRestAndResume(c.spoor, "running", "quiet")

		// Connect has to run a connector, and tasks, that spoor has stored.
		z.create(c.spoor, "fresh")
		c.spoor.Do(c, http.MethodPatch, "/connectors/running/config", settings{"poll.interval.ms": "20"})
		testbed.Eventually(c, func() error {
			if reply := c.spoor.Do(c, http.MethodGet, "/connectors/running/tasks", nil); !strings.Contains(string(reply.Body), `"poll.interval.ms":"20"`) {
				return fmt.Errorf("the tasks are %s", reply)
			}
			return nil
		})
		z.rest(c.spoor)
		c.spoor.Stop(c)
		if now := z.configRecords(sink); !slices.Equal(now, sinkBefore) {
			c.Errorf("the sink's records were %q, and are %q", sinkBefore, now)
		}

		c.java.Start(c)
		z.expectRestAndResume(c.java, "running", "quiet", "fresh")
		c.awaitState(c.java, sink, "RUNNING")
		z.awaitSink(file, "running")
	})
}

// expectRefusalToJoin starts spoor beside an idle Java worker.
func (z *zoo) expectRefusalToJoin() {
	hasty := maps.Clone(z.properties)
	hasty["session.timeout.ms"] = "6000"
	before := z.configRecords("")
	spoor := testbed.NewWorker(z, testbed.WorkerOptions{Properties: hasty})
	spoor.Launch(z)
	if state, log := spoor.Wait(z), spoor.Log(); state.ExitCode() != 1 || !strings.Contains(log, "Java workers are still in this group") || !strings.Contains(log, z.java.URL) {
		z.Errorf("spoor has ended with %v, and not named %s", state, z.java.URL)
	}
	if added := z.configRecords("")[len(before):]; len(added) > 0 {
		z.Errorf("the config topic has gained %q", added)
	}
	for _, r := range z.kafka.Read(z, z.properties["offset.storage.topic"], z.properties["status.storage.topic"]) {
		if value := string(r.Value); strings.Contains(value, "spoor_") || strings.Contains(value, strings.TrimPrefix(spoor.URL, "http://")) {
			z.Errorf("spoor has written %s %s", r.Key, value)
		}
	}
	if topics := z.kafka.Topics(z); slices.Contains(topics, "__spoor-state."+z.prefix("running")) {
		z.Errorf("spoor has created topics: %q", topics)
	}
}
