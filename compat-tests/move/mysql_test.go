//go:build large

package move_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestPurgeOnMySQL(t *testing.T) {
	t.Parallel()
	kafka, db := testbed.SharedKafka(t), testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
	c := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties()}).NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))
	table := db.Name + "." + db.Name + ".item"
	for round := 1; round <= 2; round++ { // the second starts from nothing
		c.Submit()
		db.AwaitStreaming(t)
		kafka.AwaitRecords(t, table, round)
		if err := testbed.Mentions(purge(t, c), `"removed":["trail __spoor-trail.`, `"kept":[{"name":"history topic history.`); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, func() error {
			if topics := strings.Join(kafka.Topics(t), " "); strings.Contains(topics, "__spoor-state."+db.Name) || !strings.Contains(topics, table) {
				return fmt.Errorf("the topics are %s", topics)
			}
			return nil
		})
	}
}

func TestMySQLTakesItsDefinitionsToAnotherKafkaByTheHistoryTopic(t *testing.T) {
	t.Parallel()
	kafka, db := testbed.SharedKafka(t), testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, old int); INSERT INTO item VALUES (1, 1)")
	from, to := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties()}), testbed.StartWorker(t, testbed.WorkerOptions{})
	config := db.ConnectorConfig(t, kafka)
	c := from.NewConnector(t, db.Name, config)
	c.Submit("schema.history.internal.kafka.topic")
	db.AwaitStreaming(t)
	if err := testbed.Mentions(from.Move(t, to, db.Name, "--other-kafka").Fails(t), "would stay behind"); err != nil {
		t.Error(err)
	}

	c.Submit("schema.history.internal.kafka.topic=history." + db.Name)
	c.Await(func() error { return testbed.Mentions(strings.Join(kafka.Topics(t), " "), "history."+db.Name) })
	db.Exec(t, "INSERT INTO item VALUES (2, 2)")
	kafka.AwaitRecords(t, db.Name+"."+db.Name+".item", 2)
	c.Stop()
	db.Exec(t, "INSERT INTO item VALUES (3, 3); ALTER TABLE item RENAME COLUMN old TO new; INSERT INTO item VALUES (4, 4)")
	from.Move(t, to, db.Name, "--other-kafka").Succeeds(t)
	to.AwaitState(t, db.Name, "STOPPED")
	to.Do(t, http.MethodPut, c.Path("/resume"), nil)

	_, broker, _ := strings.Cut(to.Log(), "bootstrap.servers=")
	tail := testbed.Launch(t, nil, testbed.SpoorBinary(t), "tail", db.Name, "--from-beginning", "--bootstrap-server", strings.Fields(broker)[0])
	tail.AwaitLog(t, `"new":4`)
	if log := tail.Log(); !strings.Contains(log, `"old":3`) || strings.Contains(log, `"id":2`) {
		t.Errorf("the other Kafka has:\n%s", log)
	}
}
