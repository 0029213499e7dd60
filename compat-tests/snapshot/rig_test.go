package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A connection passes allowance bytes, and then stalls. That is fewer than 200 rows.
const allowance = 200_000

// A rig is a database behind a link, and a connector for it.
type rig struct {
	*shop
	*testbed.Connector
	kafka      *testbed.Kafka
	link       *link.Link
	properties map[string]string
}

func newRig(t *testing.T, server string, exactlyOnce bool) *rig {
	r := &rig{shop: newShop(t, server), kafka: testbed.SharedKafka(t)}
	r.properties = r.kafka.WorkerProperties()
	maps.Copy(r.properties, map[string]string{
		"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false", "offset.flush.interval.ms": "100",
		"session.timeout.ms": "6000", "heartbeat.interval.ms": "500",
	})
	if exactlyOnce {
		r.properties["exactly.once.source.support"] = "enabled"
	}
	config := r.db.ConnectorConfig(t, r.kafka)
	port, err := strconv.Atoi(config["database.port"])
	r.Must(err)
	r.link, err = link.Open(port)
	r.Must(err)
	t.Cleanup(r.link.Close)
	r.link.StallAfter(allowance)
	r.Connector = r.startWorker().NewConnector(t, r.db.Name, config)
	r.Set(fmt.Sprint("database.port=", r.link.Port()), "snapshot.max.threads=2", "snapshot.checkpoint.rows=30", "retriable.restart.connector.wait.ms=100")
	if server == "sqlserver" { // by default, a stalled reader would keep the test's own writes out
		r.Set("snapshot.isolation.mode=read_committed")
	}
	return r
}

func (r *rig) startWorker() *testbed.Worker {
	return testbed.StartWorker(r, testbed.WorkerOptions{Properties: r.properties})
}

// stored returns the progress in the stored offset.
func (r *rig) stored() (progress string) {
	var reply struct {
		Offsets []struct{ Offset map[string]any }
	}
	if r.Worker.Do(r, http.MethodGet, r.Path("/offsets"), nil).Decode(r, &reply); len(reply.Offsets) > 0 {
		progress, _ = reply.Offsets[0].Offset["spoor_snapshot"].(string)
	}
	return progress
}

// awaitRows waits until the stored offset has a table as begun, with so many rows.
func (r *rig) awaitRows(tb *table, rows int) {
	r.Helper()
	r.Await(func() error {
		var saved struct{ Begun []struct{ Table, Rows int } }
		progress := r.stored()
		_ = json.Unmarshal([]byte(progress), &saved) // there may be none yet
		for _, begun := range saved.Begun {
			if r.progress().Tables[begun.Table].Name == r.nameOf(tb) && begun.Rows >= rows {
				return nil
			}
		}
		return fmt.Errorf("the progress is %q", progress)
	})
}

func (r *rig) progress() (s tabular.Snapshot) {
	r.Helper()
	r.Await(func() error {
		var reply struct{ Snapshots []tabular.Snapshot }
		r.Worker.Do(r, http.MethodGet, r.Path("/snapshot"), nil).Decode(r, &reply)
		if len(reply.Snapshots) != 1 || len(reply.Snapshots[0].Tables) == 0 {
			return fmt.Errorf("the snapshots are %+v", reply)
		}
		s = reply.Snapshots[0]
		return nil
	})
	return s
}

// folded waits until a table's topic folds to it.
func (r *rig) folded(tb *table) (f *fold) {
	r.Helper()
	r.Await(func() error {
		f = newFold()
		r.kafka.Scan(r, func(record *kgo.Record) { f.apply(r.shop, record.Key, record.Value) }, r.db.Topic(tb.name))
		return f.check(tb)
	})
	return f
}

// checkLoad wants the consistent consumer's latest load to be all tables as they are. Nothing
// may have been written since the snapshot's last run began.
func (r *rig) checkLoad() {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), testbed.Patience)
	defer cancel()
	c, err := trail.Open(ctx, trail.Config{Source: r.db.TrailSource(), FromBeginning: true, Client: []kgo.Opt{kgo.SeedBrokers(r.kafka.BootstrapServers())}})
	r.Must(err)
	defer c.Close()
	tx, err := c.Next(ctx)
	if r.Must(err); !tx.Load {
		r.Fatalf("the first transaction is %+v", tx)
	}
	folds := map[string]*fold{}
	for _, tb := range r.tables {
		folds[r.db.Topic(tb.name)] = newFold()
	}
	for change, err := range tx.Changes(ctx) {
		r.Must(err)
		for _, record := range change.Records {
			folds[record.Topic].apply(r.shop, record.Key, record.Value)
		}
	}
	for _, tb := range r.tables {
		if err := folds[r.db.Topic(tb.name)].check(tb); err != nil {
			r.Errorf("in the load: %v", err)
		}
	}
}
