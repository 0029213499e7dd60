package security

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// Each password is wrong at first or is rotated later, and nothing is ever restarted.
func TestRejectedLoginsAreRetriedWithFreshSecrets(t *testing.T) {
	const hidden = "h1dden" // in every secret
	b := startBroker(t, props{"super.users": "User:ANONYMOUS;User:worker;User:task"}, testbed.JVM{})
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Password: "superuser"}).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (0); CREATE ROLE reader SUPERUSER LOGIN PASSWORD '"+hidden+"-db1'")
	b.setPassword(t, "worker", hidden+"-worker1", kadm.ScramSha512)
	b.setPassword(t, "task", hidden+"-task1", kadm.ScramSha512)

	dir := t.TempDir()
	keep := func(name, secret string) {
		testbed.Must(t, os.WriteFile(filepath.Join(dir, "new"), []byte(hidden+"-"+secret), 0o600))
		testbed.Must(t, os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, name)))
	}
	secret := func(name string) string { return fmt.Sprintf("${dir:%s:%s}", dir, name) }
	scram := func(user string) props {
		return b.login("SCRAM-SHA-512", withPassword(scramModule, user, secret(user)))
	}
	keep("worker", "wrong")
	keep("task", "wrong")
	keep("db", "db1")
	w := testbed.NewWorker(t, testbed.WorkerOptions{Properties: merge(b.WorkerProperties(), scram("worker"), under("producer.", scram("task")), props{
		"config.providers": "dir", "config.providers.dir.param.allowed.paths": dir,
		"config.providers.dir.class":  "org.apache.kafka.common.config.provider.DirectoryConfigProvider",
		"exactly.once.source.support": "enabled",
	})})
	w.Launch(t)
	w.AwaitLog(t, "rejects the SCRAM-SHA-512 login")
	keep("worker", "worker1")
	w.AwaitReady(t)
	w.Do(t, http.MethodPut, "/admin/loggers/root", props{"level": "DEBUG"})

	config := merge(db.ConnectorConfig(), under("admin.override.", scram("task")), props{"database.user": "reader", "database.password": secret("db")})
	w.Create(t, "shop", config)
	shown := awaitTrace(t, w, "shop", "RUNNING", "rejects the SCRAM-SHA-512 login")
	keep("task", "task1")
	topic := db.Name + ".public.item"
	b.awaitRows(t, w, topic, 1)
	awaitTrace(t, w, "shop", "RUNNING")

	b.setPassword(t, "task", hidden+"-task2", kadm.ScramSha512)
	rows := 1
	testbed.Eventually(t, func() error { // until the broker ends the session
		db.Exec(t, "INSERT INTO item VALUES ($1)", rows)
		if rows++; !strings.Contains(w.Status(t, "shop").Tasks[0].Trace, "rejects the SCRAM-SHA-512 login") {
			return fmt.Errorf("the status shows no rejection: %+v", w.Status(t, "shop"))
		}
		return nil
	})
	keep("task", "task2")
	b.awaitRows(t, w, topic, rows)

	db.Exec(t, "ALTER ROLE reader PASSWORD '"+hidden+"-db2'")
	db.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'reader'")
	shown += awaitTrace(t, w, "shop", "RUNNING", "password authentication failed")
	keep("db", "db2")
	db.AwaitStreaming(t, db.Name)

	rejections := strings.Count(w.Log(), "The worker cannot connect to Kafka")
	b.setPassword(t, "worker", hidden+"-worker2", kadm.ScramSha512)
	testbed.Eventually(t, func() error {
		if strings.Count(w.Log(), "The worker cannot connect to Kafka") == rejections {
			return fmt.Errorf("the worker has logged no new rejection")
		}
		return nil
	})
	keep("worker", "worker2")
	// Fencing takes a client of its own, which must have the rotated password too.
	w.AwaitReady(t)
	w.Do(t, http.MethodPut, "/connectors/shop/stop", nil)
	w.AwaitState(t, "shop", "STOPPED")
	w.Do(t, http.MethodPut, "/connectors/shop/resume", nil)
	db.Exec(t, "INSERT INTO item VALUES ($1)", rows)
	b.awaitRows(t, w, topic, rows+1)
	awaitTrace(t, w, "shop", "RUNNING")
	records := b.Read(t, topic)
	for i, r := range records {
		if len(records) != rows+1 || !strings.Contains(string(r.Key), fmt.Sprintf(`{"id":%d}`, i)) {
			t.Fatalf("record %d of %d has the key %s; want %d rows, each once and in order", i, len(records), r.Key, rows+1)
		}
	}

	// A message that quotes a value must not give its secret away either.
	misplaced := merge(config, props{"name": "shop", "database.port": secret("db"), "producer.override.acks": secret("task")})
	places := props{
		"the traces": shown, "the log": w.Log(),
		"a validation": w.Do(t, http.MethodPut, "/connector-plugins/PostgresConnector/config/validate", misplaced).String(),
		"a refusal":    w.Call(t, http.MethodPut, "/connectors/shop/config", misplaced).String(),
	}
	if !strings.Contains(places["a refusal"], secret("task")) {
		t.Errorf("the refusal does not name the placeholder: %s", places["a refusal"])
	}
	for _, path := range []string{"/connectors?expand=info&expand=status", "/connectors/shop/tasks", "/connectors/shop/offsets", "/metrics"} {
		places[path] = get(t, w, path)
	}
	for _, r := range b.Read(t, b.Topics(t)...) {
		places["topic "+r.Topic] += fmt.Sprintf("%s %s %s\n", r.Key, r.Value, r.Headers)
	}
	for place, text := range places {
		for line := range strings.Lines(text) {
			if strings.Contains(line, hidden) {
				t.Errorf("a secret is in %s: %s", place, line)
			}
		}
	}
}
