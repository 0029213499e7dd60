package restproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const partitions = 3

// A rig is a table, a worker, a proxy, and a connector that is not yet submitted.
// A row's version rises with each change.
type rig struct {
	testbed.Test
	kafka *testbed.Kafka
	db    *testbed.Database
	proxy *standin.Proxy
	shop  *testbed.Connector

	// transactions has the changes of each, as in "c7.0 u7.1 d7".
	transactions []string
}

func newRig(t *testing.T, properties map[string]string) *rig {
	t.Parallel()
	r := &rig{Test: testbed.Test{T: t}, kafka: testbed.SharedKafka(t), db: testbed.SharedPostgres(t).NewDatabase(t)}
	r.proxy = standin.NewProxy(t, r.kafka)
	server := httptest.NewServer(r.proxy)
	t.Cleanup(server.Close)
	all := r.kafka.SchemalessProperties()
	maps.Copy(all, properties)
	r.shop = testbed.StartWorker(t, testbed.WorkerOptions{Properties: all}).NewConnector(t, "shop", r.db.ConnectorConfig())
	r.shop.Set("rest.proxy.url="+server.URL, "rest.proxy.resend.delay.ms=10", fmt.Sprint("topic.creation.default.partitions=", partitions),
		"topic.creation.default.replication.factor=1", "topic.creation.default.max.message.bytes=500000")
	r.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, version int, note text)")
	r.commit("INSERT INTO item VALUES (0, 0)", "r0.0")
	return r
}

func (r *rig) topic() string { return r.db.Name + ".public.item" }

func (r *rig) start(settings ...string) {
	r.Helper()
	r.shop.Submit(settings...)
	r.expectTrail()
	r.db.AwaitStreaming(r, r.db.Name)
}

func (r *rig) commit(sql string, changes ...string) {
	r.Helper()
	r.db.Exec(r, sql)
	r.transactions = append(r.transactions, fmt.Sprint(changes))
}

// churn commits the whole life of 20 rows.
func (r *rig) churn(first int) {
	var sql string
	var changes []string
	for id := first; id < first+20; id++ {
		sql += fmt.Sprintf("INSERT INTO item VALUES (%d, 0); UPDATE item SET version = 1 WHERE id = %[1]d;"+
			"UPDATE item SET version = 2 WHERE id = %[1]d; DELETE FROM item WHERE id = %[1]d;", id)
		for _, form := range []string{"c%d.0", "u%d.1", "u%d.2", "d%d", "x%d"} {
			changes = append(changes, fmt.Sprintf(form, id))
		}
	}
	r.commit(sql, changes...)
}

// describe calls a tombstone x.
func (r *rig) describe(record *kgo.Record) string {
	var key struct{ ID int }
	var value struct {
		Op    string
		After *struct{ ID, Version int }
	}
	if record.Value == nil {
		r.Must(json.Unmarshal(record.Key, &key))
		return fmt.Sprint("x", key.ID)
	}
	if r.Must(json.Unmarshal(record.Value, &value)); value.After != nil {
		return fmt.Sprintf("%s%d.%d", value.Op, value.After.ID, value.After.Version)
	}
	r.Must(json.Unmarshal(record.Key, &key))
	return fmt.Sprint(value.Op, key.ID)
}

func (r *rig) readTrail() (transactions []string, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), testbed.Patience)
	defer cancel()
	consumer, err := trail.Open(ctx, trail.Config{Source: r.db.Name, FromBeginning: true, ToEnd: true, Client: []kgo.Opt{kgo.SeedBrokers(r.kafka.BootstrapServers())}})
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for {
		tx, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return transactions, nil
		}
		r.Must(err)
		var changes []string
		for change, err := range tx.Changes(ctx) {
			r.Must(err)
			for _, record := range change.Records {
				changes = append(changes, r.describe(record))
			}
		}
		transactions = append(transactions, fmt.Sprint(changes))
	}
}

// expectTrail waits until the consistent consumer gives every transaction, once.
func (r *rig) expectTrail() {
	r.Helper()
	var got []string
	r.shop.Await(func() (err error) {
		if r.kafka.Count(r, "__spoor-trail."+r.db.Name) == 0 {
			return errors.New("there is no trail")
		}
		if got, err = r.readTrail(); err == nil && len(got) < len(r.transactions) {
			err = fmt.Errorf("the trail has %d transactions of %d", len(got), len(r.transactions))
		}
		return err
	})
	if !slices.Equal(got, r.transactions) {
		r.Fatalf("the trail gives\n%q, want\n%q", got, r.transactions)
	}
}

// histories gives the changes of each row in the topic, with immediate repeats as one.
func (r *rig) histories() map[string][]string {
	byKey := map[string][]string{}
	for _, record := range r.kafka.Read(r, r.topic()) {
		byKey[string(record.Key)] = slices.Compact(append(byKey[string(record.Key)], r.describe(record)))
	}
	return byKey
}
