package mysqltypes

import (
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The property test covers hazards M4 to M9 over whole ranges. These are the
// parts that need a history of statements.
func TestValuesAcrossStatements(t *testing.T) {
	kafka, server := testbed.SharedKafka(t), testbed.SharedMySQL(t)
	db, worker := server.NewDatabase(t), startWorker(t, kafka)
	config := db.ConnectorConfig(t, kafka)
	worker.Create(t, db.Name, config)
	db.AwaitStreaming(t)
	wantValues := func(t *testing.T, table string, parts ...string) {
		t.Helper()
		for i, record := range kafka.AwaitRecords(t, db.Name+"."+db.Name+"."+table, len(parts)) {
			if !strings.Contains(string(record.Value), parts[i]) {
				t.Errorf("record %d lacks %s: %s", i, parts[i], record.Value)
			}
		}
	}

	t.Run("Hazard M7: a table is converted to another character set", func(t *testing.T) {
		db.Exec(t, `CREATE TABLE converted (id int PRIMARY KEY, g varchar(5) CHARSET gbk, l text CHARSET latin1);
			INSERT INTO converted VALUES (1, '中', '€');
			ALTER TABLE converted CONVERT TO CHARACTER SET utf8mb4;
			UPDATE converted SET g = '文'`)
		wantValues(t, "converted", `{"id":1,"g":"中","l":"€"}`, `"before":{"id":1,"g":"中","l":"€"},"after":{"id":1,"g":"文","l":"€"}`)
	})

	t.Run("Hazard M8: labels change places", func(t *testing.T) {
		db.Exec(t, `CREATE TABLE labelled (id int PRIMARY KEY, e enum('a,b','it''s','😀'));
			INSERT IGNORE INTO labelled VALUES (1, 'it''s'), (2, 'invalid');
			ALTER TABLE labelled MODIFY e enum('😀','new','it''s','');
			INSERT INTO labelled VALUES (3, '😀')`)
		wantValues(t, "labelled", `"e":"it's"`, `"e":""`, `"e":"\uD83D\uDE00"`)
	})

	if !server.IsMariaDB() { // where JSON is text, and always logged whole
		t.Run("Hazard M10: an update is logged as several changes to JSON", func(t *testing.T) {
			db.Exec(t, `CREATE TABLE partial (id int PRIMARY KEY, d json);
			INSERT INTO partial VALUES (1, JSON_OBJECT('a', 1, 'b', 2, 'c', 3, 'z', REPEAT('x', 200)));
			SET binlog_row_value_options = PARTIAL_JSON;
			UPDATE partial SET d = JSON_REMOVE(JSON_SET(d, '$.a', 5, '$.b', 6), '$.c')`)
			wantValues(t, "partial", `{\"a\":1,\"b\":2,\"c\":3,`, `"after":{"id":1,"d":"{\"a\":5,\"b\":6,\"z\":\"xxx`)
		})
	}

	t.Run("a value that does not fit stops the task until it is cured", func(t *testing.T) {
		db.Exec(t, `CREATE TABLE invoice (id int PRIMARY KEY, due date);
			SET sql_mode = 'ALLOW_INVALID_DATES';
			INSERT INTO invoice VALUES (1, '2023-02-31')`)
		trace, _ := worker.AwaitState(t, db.Name, "FAILED").Failure()
		for _, part := range []string{"invoice", "due", "time.precision.mode"} {
			if !strings.Contains(trace, part) {
				t.Errorf("the error does not name %s: %s", part, trace)
			}
		}
		config["time.precision.mode"] = "structured"
		worker.Do(t, http.MethodPut, "/connectors/"+db.Name+"/config", config)
		wantValues(t, "invoice", `"due":{"year":2023,"month":2,"day":31,`)
	})
}
