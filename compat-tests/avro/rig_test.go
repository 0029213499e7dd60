package avro

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/registry"
)

const (
	confluent = "io.confluent.connect.avro.AvroConverter"
	apicurio  = "io.apicurio.registry.utils.converter.AvroConverter"
)

var (
	kafka  *testbed.Kafka
	worker *testbed.Worker
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 4, func(t testbed.T) {
		kafka = testbed.SharedKafka(t)
		properties := kafka.WorkerProperties()
		properties["exactly.once.source.support"] = "enabled"
		worker = testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	})
}

// A rig is a table with one row, and a connector that would write it in Avro.
type rig struct {
	*testing.T
	*testbed.Connector
	db       *testbed.Database
	registry *standin.Registry
	topic    string
	// api is the path at which the records' reader asks the registry.
	api string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, db: testbed.SharedPostgres(t).NewDatabase(t), registry: standin.StartRegistry(t)}
	r.Connector, r.topic = worker.NewConnector(t, r.db.Name, r.db.ConnectorConfig()), r.db.Name+".public.item"
	r.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, n int DEFAULT 7); INSERT INTO item VALUES (1, 1)")
	r.Set("key.converter="+confluent, "value.converter="+confluent, "errors.tolerance=all")
	r.both("schema.registry.url=" + r.registry.URL)
	return r
}

// both gives settings to the two converters.
func (r *rig) both(settings ...string) {
	for _, setting := range settings {
		r.Set("key.converter."+setting, "value.converter."+setting)
	}
}

// again starts the connector anew, so that no earlier failure shows.
func (r *rig) again(settings ...string) {
	r.Stop()
	r.Submit(settings...)
	r.Resume()
}

func (r *rig) decoder() *registry.Decoder {
	decoder, err := registry.NewDecoder(map[string]string{"schema.registry.url": r.registry.URL + r.api})
	testbed.Must(r.T, err)
	return decoder
}

// expect waits for the table's topic to have as many records as there are parts, and
// finds each part in the JSON of its record.
func (r *rig) expect(parts ...string) {
	r.Helper()
	r.Await(func() error {
		if !slices.Contains(kafka.Topics(r), r.topic) || len(kafka.Read(r, r.topic)) < len(parts) {
			return fmt.Errorf("%s has fewer than %d records", r.topic, len(parts))
		}
		return nil
	})
	decoder := r.decoder()
	for i, record := range kafka.Read(r, r.topic) {
		if testbed.Must(r.T, decoder.Record(r.Context(), record)); i >= len(parts) || !strings.Contains(string(record.Value), parts[i]) {
			r.Fatalf("record %d is %s; want %q", i, record.Value, parts)
		}
	}
}

func (r *rig) expectVersions(subject string, want int) {
	r.Helper()
	if got := len(r.registry.Versions(subject)); got != want {
		r.Errorf("subject %s has %d versions, want %d", subject, got, want)
	}
}
