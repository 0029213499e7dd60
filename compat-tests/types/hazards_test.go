package types

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func wantValues(t *testing.T, records []*kgo.Record, parts ...string) {
	t.Helper()
	for i, part := range parts {
		if !strings.Contains(string(records[i].Value), part) {
			t.Errorf("record %d lacks %s: %s", i, part, records[i].Value)
		}
	}
}

func TestUnfitValueStopsTheTaskUntilItIsCured(t *testing.T) {
	db, kafka := testbed.SharedPostgres(t).NewDatabase(t), testbed.SharedKafka(t)
	worker := startWorker(t, kafka)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, price numeric(8,2))")
	config := db.ConnectorConfig()
	worker.Create(t, db.Name, config)
	db.AwaitStreaming(t, db.Name)

	db.Exec(t, "INSERT INTO item VALUES (1, 'NaN')")
	trace, _ := worker.AwaitState(t, db.Name, "FAILED").Failure()
	for _, part := range []string{"item", "price", "decimal.handling.mode"} {
		if !strings.Contains(trace, part) {
			t.Errorf("the error does not name %s: %s", part, trace)
		}
	}

	config["decimal.handling.mode"] = "string"
	worker.Do(t, http.MethodPut, "/connectors/"+db.Name+"/config", config)
	wantValues(t, kafka.AwaitRecords(t, db.Name+".public.item", 1), `"price":"NAN"`)
}

func TestRowsOutliveTheirTypes(t *testing.T) {
	db, kafka := testbed.SharedPostgres(t).NewDatabase(t), testbed.SharedKafka(t)
	worker := startWorker(t, kafka)
	db.Exec(t, `CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE size AS ENUM ('small'); CREATE DOMAIN amount AS int;
		CREATE TABLE item (id int PRIMARY KEY, moods mood[], size size, n amount);
		INSERT INTO item VALUES (1)`)
	worker.Create(t, db.Name, db.ConnectorConfig())
	db.AwaitStreaming(t, db.Name)
	topic := db.Name + ".public.item"
	kafka.AwaitRecords(t, topic, 1)
	worker.Do(t, http.MethodPut, "/connectors/"+db.Name+"/stop", nil)
	worker.AwaitState(t, db.Name, "STOPPED")

	db.Exec(t, "INSERT INTO item VALUES (2, '{sad}', 'small', 5)")
	db.Exec(t, "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; DROP TYPE size CASCADE; DROP DOMAIN amount CASCADE")
	db.Exec(t, "INSERT INTO item VALUES (3, '{blue}')")
	worker.Do(t, http.MethodPut, "/connectors/"+db.Name+"/resume", nil)
	wantValues(t, kafka.AwaitRecords(t, topic, 3), `"id":1`, `{"id":2,"moods":["sad"],"size":"small","n":5}`, `{"id":3,"moods":["blue"]}`)
}
