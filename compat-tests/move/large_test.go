//go:build large

package move_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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
	c.Submit()
	db.AwaitStreaming(t)
	c.Worker.Do(t, http.MethodDelete, c.Path(""), nil)
	c.Logs("leaves history topic history.")
}

func TestPurgeOnTheStandInForSQLServer(t *testing.T) {
	t.Parallel()
	kafka, db := testbed.SharedKafka(t), testbed.SharedSQLServer(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE dbo.item (id int PRIMARY KEY); INSERT INTO dbo.item VALUES (1)")
	db.Capture(t, "dbo.item")
	c := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties()}).NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))
	c.Submit()
	c.AwaitOffset("spoor_epoch")
	if err := testbed.Mentions(purge(t, c), `"removed":["trail __spoor-trail.`+db.Name+"."+db.Name, "history topic"); err != nil {
		t.Error(err)
	}
}

func TestAMoveFromAWorkerWithEveryDefence(t *testing.T) {
	s := newShop(t)
	read := func(file string) string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	dir, authority := t.TempDir(), testbed.NewAuthority(t)
	cert, key := authority.Issue(t, "127.0.0.1")
	config := s.ConnectorConfig()
	config["name"], config["database.password"] = s.Name, "hush"
	connector, _ := json.Marshal(config) // strings cannot fail
	for name, text := range map[string]string{
		"users": "me=s3cret", "shop.json": string(connector),
		"jaas": `KafkaConnect { org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="` + dir + `/users"; };`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	url := fmt.Sprint("https://127.0.0.1:", testbed.FreePort(t))
	from := testbed.Launch(t, []string{
		"BOOTSTRAP_SERVERS=" + s.kafka.BootstrapServers(), "CONFIG_STORAGE_TOPIC=c", "OFFSET_STORAGE_TOPIC=o", "CONNECT_LISTENERS=" + url,
		"CONNECT_LISTENERS_HTTPS_SSL_CLIENT_AUTH=required", "CONNECT_LISTENERS_HTTPS_SSL_KEYSTORE_TYPE=PEM", "CONNECT_LISTENERS_HTTPS_SSL_TRUSTSTORE_TYPE=PEM",
		"CONNECT_LISTENERS_HTTPS_SSL_KEYSTORE_KEY=" + read(key), "CONNECT_LISTENERS_HTTPS_SSL_KEYSTORE_CERTIFICATE_CHAIN=" + read(cert),
		"CONNECT_LISTENERS_HTTPS_SSL_TRUSTSTORE_LOCATION=" + authority.CertFile, "CONNECT_REST_MASK_PASSWORDS=true",
		"CONNECT_REST_EXTENSION_CLASSES=org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension",
		"KAFKA_OPTS=-Djava.security.auth.login.config=" + dir + "/jaas",
	}, testbed.SpoorBinary(t), "start", filepath.Join(dir, "shop.json"))
	from.AwaitLog(t, "The worker is ready")
	s.AwaitStreaming(s, s.Name)
	to := s.newCluster()
	move := func(password string, more ...string) *testbed.Command {
		return testbed.Launch(t, []string{"SPOOR_FROM_PASSWORD=" + password}, testbed.SpoorBinary(t), append([]string{"move", s.Name, "--watch=0s", "--to", to.URL,
			"--from", url, "--from-user=me", "--from-cacert", authority.CertFile, "--from-cert", cert, "--from-key", key}, more...)...)
	}
	s.mentions(move("wrong").Fails(t), "the login is missing or wrong")
	s.mentions(move("s3cret").Fails(t), "masks database.password")
	if out := move("s3cret", "--set=database.password=hush").Succeeds(t); strings.Contains(out, "hush") || strings.Contains(out, "s3cret") {
		t.Errorf("a password is in:\n%s", out)
	}
	s.expectEachRowOnce()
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
