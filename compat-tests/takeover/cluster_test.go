//go:build large

package takeover

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type settings = map[string]string

// A cluster is one file of worker properties, and a worker of each kind on it.
type cluster struct {
	testbed.Test
	kafka       *testbed.Kafka
	name        string            // of its database
	db          *testbed.Database // nil for MySQL
	properties  settings
	java, spoor *testbed.Worker
}

func inBothModes(t *testing.T, test func(*cluster)) {
	t.Parallel()
	t.Run("at least once", func(t *testing.T) { test(newCluster(t, "disabled")) })
	t.Run("exactly once", func(t *testing.T) { test(newCluster(t, "enabled")) })
}

func newCluster(t *testing.T, exactlyOnce string) *cluster {
	t.Parallel()
	c := newWorkers(t, exactlyOnce, testbed.WorkerOptions{WithFileSink: true})
	c.db = testbed.SharedPostgres(t).NewDatabase(t)
	c.name = c.db.Name
	return c
}

// newWorkers returns a cluster with no database yet.
func newWorkers(t *testing.T, exactlyOnce string, java testbed.WorkerOptions) *cluster {
	c := &cluster{Test: testbed.Test{T: t}, kafka: testbed.SharedKafka(t)}
	c.properties = c.kafka.WorkerProperties()
	maps.Copy(c.properties, settings{
		"exactly.once.source.support":    exactlyOnce,
		"value.converter.schemas.enable": "false",
		// On a busy machine the defaults would cut a stop short, which is then not clean.
		"session.timeout.ms":                "60000",
		"task.shutdown.graceful.timeout.ms": "60000",
		"offset.flush.timeout.ms":           "60000",
	})
	java.Implementation, java.Properties = testbed.Connect, c.properties
	c.java = testbed.NewWorker(t, java)
	c.spoor = testbed.NewWorker(t, testbed.WorkerOptions{Properties: c.properties})
	return c
}

// prefix is a connector's topic prefix, and the name of its slot and publication.
func (c *cluster) prefix(connector string) string { return c.name + "_" + connector }

func (c *cluster) config(connector string, more settings) settings {
	config := c.db.ConnectorConfig()
	config["topic.prefix"], config["slot.name"], config["publication.name"] = c.prefix(connector), c.prefix(connector), c.prefix(connector)
	maps.Copy(config, more)
	return config
}

// awaitState does not take a status that the last worker has left for one of w's.
func (c *cluster) awaitState(w *testbed.Worker, connector, state string) (status testbed.Status) {
	c.Helper()
	testbed.Eventually(c, func() error {
		status = w.AwaitState(c, connector, state)
		for _, part := range append(status.Tasks, status.Connector) {
			if "http://"+part.WorkerID != w.URL {
				return fmt.Errorf("%s does not have connector %s: %+v", w.URL, connector, status)
			}
		}
		return nil
	})
	return status
}

func (c *cluster) put(w *testbed.Worker, connector, action, state string) {
	c.Helper()
	w.Do(c, http.MethodPut, "/connectors/"+connector+"/"+action, nil)
	c.awaitState(w, connector, state)
}

type offset struct {
	Snapshot string
	Epoch    int64 `json:"spoor_epoch"`
	// Event and Row are a place in one of MySQL's transactions.
	Event, Row int
}

// storedOffset reads the offset topic, which works while no worker is up.
func (c *cluster) storedOffset(name, prefix string) (o offset) {
	c.Helper()
	key, value := fmt.Sprintf(`[%q,{"server":%q}]`, name, prefix), []byte("null")
	for _, r := range c.kafka.Read(c, c.properties["offset.storage.topic"]) {
		if string(r.Key) == key {
			value = r.Value
		}
	}
	c.Must(json.Unmarshal(value, &o))
	return o
}
