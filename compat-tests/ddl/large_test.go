//go:build large

package ddl

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	spoor "github.com/spoorcdc/spoor/connect/worker"
)

func TestMariaDBTellsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	r := newRun(t, "mariadb", worker, firstItem...)
	everyKind(r, "mariadb", true)
	r.exec("CREATE SEQUENCE numbers", "CREATE VIEW seen AS SELECT 1", "RENAME TABLE seen TO viewed", "DROP TABLE IF EXISTS absent")
	r.step("CREATE OR REPLACE TABLE bare (a int, b int)", "drop bare(n) key()", "create bare(a,b) key()")
}

func TestReloadsAreAnnouncedOnTheOtherServers(t *testing.T) {
	for _, server := range []string{"mysql", "sqlserver"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, server, worker, firstItem...)
			r.start("ddl.events.announce=truncate")
			r.expect("truncate item(id,name) key(id)")
			r.rows("item", 1)
			reload(r, "incremental", "truncate item(id,name) key(id)")
			if rows, events := r.rows("item", 2), r.events(); rows[1].Source.String() < events[1].Source.String() {
				t.Errorf("the row at %v is before its announcement at %v", rows[1].Source, events[1].Source)
			}
		})
	}
}

func TestMySQLFollowsColumnsAndTablesThroughOneStatement(t *testing.T) {
	t.Parallel()
	r := newRun(t, "mysql", worker, "CREATE TABLE item (id int(11) PRIMARY KEY, a int DEFAULT 5, b text)", "INSERT INTO item VALUES (1, 1, 'x')")
	r.start()
	r.exec("ALTER TABLE item MODIFY a integer DEFAULT 5, COMMENT 'the same'")
	r.step("ALTER TABLE item CHANGE a b int DEFAULT 5, CHANGE b a text FIRST", "alter item(a,id,b) key(id): rename_column a>b; rename_column b>a; reorder_columns")
	r.step("ALTER TABLE item DROP b, ADD b int DEFAULT 5", "alter item(a,id,b) key(id): drop_column b; add_column b")
	r.step("CREATE TABLE copy (PRIMARY KEY (id)) SELECT id FROM item", "create copy(id) key(id)")
	checkRows(t, r.events(), r.rows("copy", 1))
	r.step("RENAME TABLE item TO old, copy TO item", "rename item>old(a,id,b) key(id)", "rename copy>item(id) key(id)")
	r.step("DROP DATABASE "+r.db.Name, "drop item(id) key(id)", "drop old(a,id,b) key(id)")
}

func TestPostgresTellsOnlyWhatItsPublicationSends(t *testing.T) {
	for _, triggered := range []bool{false, true} {
		t.Run(fmt.Sprint("trigger=", triggered), func(t *testing.T) {
			t.Parallel()
			r := newRun(t, "postgres", worker, "CREATE TYPE mood AS ENUM ('good')", "CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id)",
				"CREATE TABLE part1 PARTITION OF parted FOR VALUES FROM (0) TO (10)",
				"CREATE TABLE item (id int DEFAULT 1 PRIMARY KEY, m mood DEFAULT 'good', at timestamptz DEFAULT '2020-01-01 00:00+02', twice int GENERATED ALWAYS AS (id * 2) STORED)")
			if triggered {
				installTrigger(r)
			}
			r.start("publish.via.partition.root=true", "skipped.operations=t")
			r.exec("SET TimeZone = 'Asia/Tokyo'", "SET DateStyle = 'German'", "INSERT INTO item DEFAULT VALUES", "INSERT INTO parted VALUES (1)",
				"CREATE TABLE part2 PARTITION OF parted FOR VALUES FROM (10) TO (20)", "INSERT INTO parted VALUES (11)", "COMMENT ON TABLE item IS 'the same'")
			r.step("ALTER TABLE parted ADD n int", "alter parted(id,n) key(id): add_column n")
			r.step("DROP TYPE mood CASCADE", "alter item(id,at) key(id): drop_column m")
			r.step("TRUNCATE item", "truncate item(id,at) key(id)")
			r.step("ALTER SCHEMA public RENAME TO main", "rename parted>parted(id,n) key(id)", "rename item>item(id,at) key(id)")
			r.step("DROP SCHEMA main CASCADE", "drop parted(id,n) key(id)", "drop item(id,at) key(id)")
		})
	}
}

// Under exactly-once delivery each event must begin where the last one ended, however often the worker is killed.
func TestEventsFormOneChainAcrossKills(t *testing.T) {
	for _, server := range []string{"postgres", "postgres with its trigger", "mysql", "sqlserver"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			properties := kafka.SchemalessProperties()
			properties["exactly.once.source.support"] = "enabled"
			kind, own := strings.Fields(server)[0], testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
			r := newRun(t, kind, own, "CREATE TABLE item (id int PRIMARY KEY)")
			if kind != server {
				installTrigger(r)
			}
			r.start("ddl.events.announce=create")
			r.expect("create item(id) key(id)")
			seed := rand.Uint64()
			random, columns := rand.New(rand.NewPCG(seed, 0)), []string{"id"}
			t.Log("seed", seed)
			const steps = 60
			for i := range steps {
				name, pick := fmt.Sprint("c", i), 1+random.IntN(len(columns))
				switch choice := random.IntN(3); {
				case choice == 0 || pick == len(columns):
					columns = append(columns, name)
					r.exec("ALTER TABLE item ADD " + name + " int")
				case choice == 1 || kind == "sqlserver":
					r.exec("ALTER TABLE item DROP COLUMN " + columns[pick])
					columns = slices.Delete(columns, pick, pick+1)
				default:
					r.exec("ALTER TABLE item RENAME COLUMN " + columns[pick] + " TO " + name)
					columns[pick] = name
				}
				r.exec(fmt.Sprintf("INSERT INTO item (id) VALUES (%d)", i))
				switch i % 20 {
				case 9:
					r.rows("item", i-3)
					own.Kill(t)
				case 14:
					own.Start(t)
				}
			}
			rows := r.rows("item", steps)
			r.Await(func() error {
				if events := r.events(); !slices.Equal(events[len(events)-1].After.names(), columns) {
					return fmt.Errorf("the events end with %v, and the table has %v", events[len(events)-1], columns)
				}
				return nil
			})
			events := r.events()
			for i, e := range events[1:] {
				if !reflect.DeepEqual(e.Before, events[i].After) || e.Source.String() < events[i].Source.String() {
					t.Errorf("%v at %v follows %v at %v", e, e.Source, events[i], events[i].Source)
				}
			}
			if kind != "sqlserver" { // whose rows have the columns of their capture instance
				checkRows(t, events, rows)
			}
			if exact := kind != "sqlserver" && server != "postgres"; exact && len(events) != steps+1 {
				t.Errorf("%d statements gave %d events", steps, len(events)-1)
			}
		})
	}
}

func TestSupersededDefinitionsLeaveTheStateWhileATaskRuns(t *testing.T) {
	t.Parallel()
	// The book keeps item and its seal, and SQL Server the last definition of each table that it has had.
	for server, want := range map[string]map[string]int{"postgres": {"ddl": 2}, "sqlserver": {"ddl": 2, "definition": 2}} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, server, worker, firstItem...)
			r.start("trail.retention.ms=1000", "schema.history.internal.kafka.topic")
			r.step("CREATE TABLE brief (n int)", "create brief(n) key()")
			r.step("DROP TABLE brief", "drop brief(n) key()")
			widen := "ALTER TABLE item ALTER COLUMN name " + map[string]string{"postgres": "TYPE "}[server] + "varchar(%d)"
			for _, width := range []int{70, 80, 90} {
				r.step(fmt.Sprintf(widen, width), "alter item(id,name) key(id): modify_column name")
			}
			id := 100
			r.Await(func() error {
				id++
				r.exec(fmt.Sprintf("INSERT INTO item VALUES (%d, 'moves on')", id))
				kept, got := map[string]bool{}, map[string]int{}
				for _, record := range kafka.Read(t, "__spoor-state."+r.db.TrailSource()) {
					kept[string(record.Key)] = record.Value != nil
				}
				for key, isKept := range kept {
					if parts := strings.Split(key, "/"); isKept && parts[0] == "source" && want[parts[1]] > 0 {
						got[parts[1]]++
					}
				}
				if !maps.Equal(got, want) {
					return fmt.Errorf("the state has %v, want %v", got, want)
				}
				return nil
			})
			r.stop()
			r.exec(fmt.Sprintf(widen, 99))
			r.db.AwaitStopped(t)
			r.Resume()
			if was := r.expect("alter item(id,name) key(id): modify_column name")[0].Before.Columns[1].Type; !strings.HasSuffix(was, "(90)") {
				t.Errorf("after the restart, the column was taken to be a %s", was)
			}
		})
	}
}

func TestValidationOnMariaDB(t *testing.T) {
	t.Parallel()
	validateMySQL(t, "mariadb")
}

func TestValidationOfServersThatAreNotSetUp(t *testing.T) {
	t.Parallel()
	validate := func(config map[string]string, settings ...string) (r spoor.Report) {
		c := testbed.Connector{Config: config}
		c.Set(append(settings, "name=shop")...)
		worker.Do(t, http.MethodPut, "/validation", config).Decode(t, &r)
		return r
	}
	postgres := testbed.StartPostgres(t, testbed.PostgresOptions{Settings: map[string]string{"wal_level": "replica", "max_replication_slots": "0"}, Password: "right", TLS: true}).NewDatabase(t)
	expectFindings(t, errorsOf(validate(postgres.ConnectorConfig())), "error server-setting", "error slot slot.name")
	expectFindings(t, validate(postgres.ConnectorConfig(), "database.password=wrong").Findings, "error database-login database.password")
	expectFindings(t, validate(postgres.ConnectorConfig(), "database.dbname=absent").Findings, "error database-login database.dbname")
	expectFindings(t, validate(postgres.ConnectorConfig(), fmt.Sprint("database.port=", testbed.FreePort(t))).Findings, "error database-unreachable database.hostname")
	expectFindings(t, validate(postgres.ConnectorConfig(), "database.sslmode=verify-full", "database.sslrootcert="+testbed.NewAuthority(t).CertFile).Findings, "error database-tls database.sslmode")
	if r := validate(postgres.ConnectorConfig(), "database.sslmode=verify-ful"); !slices.Contains(r.Unchecked, "database") || r.Errors != 1 {
		t.Errorf("with a misspelt mode of TLS: %+v", r)
	}

	mysql := testbed.StartMySQL(t, testbed.MySQLOptions{}).NewDatabase(t)
	mysql.Exec(t, "SET GLOBAL binlog_format = 'MIXED'; SET GLOBAL binlog_row_image = 'MINIMAL'")
	r := validate(mysql.ConnectorConfig(t, kafka), fmt.Sprint("schema.history.internal.kafka.bootstrap.servers=127.0.0.1:", testbed.FreePort(t)))
	expectFindings(t, errorsOf(r), "error server-setting", "error server-setting", "error history-unreachable schema.history.internal.kafka.bootstrap.servers")
	mysql.Exec(t, r.Findings[0].SQL+r.Findings[1].SQL)
	expectFindings(t, errorsOf(validate(mysql.ConnectorConfig(t, kafka))))
}

func TestValidationOfASecuredBrokerThatCreatesNoTopics(t *testing.T) {
	t.Parallel()
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule required"
	authority := testbed.NewAuthority(t)
	cert, key := authority.Issue(t, "127.0.0.1")
	var address, misadvertised string
	secured := testbed.StartKafka(t, testbed.KafkaOptions{
		Settings: map[string]string{
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,DETOUR0:SASL_SSL,DETOUR1:PLAINTEXT", "auto.create.topics.enable": "false",
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS;User:root",
			"ssl.keystore.type": "PEM", "ssl.keystore.location": writeFile(t, "store.pem", readFile(t, key)+readFile(t, cert)),
			"sasl.enabled.mechanisms": "PLAIN", "listener.name.detour0.plain.sasl.jaas.config": module + ` user_root="s3cret" user_task="s3cret";`,
		},
		Detours: []testbed.Detour{
			func(port int) int { address = fmt.Sprint("127.0.0.1:", port); return port },
			func(port int) int { misadvertised = fmt.Sprint("127.0.0.1:", port); return testbed.FreePort(t) },
		},
	})
	s := newSubject(t, "postgres", "CREATE TABLE item (id int PRIMARY KEY)", "CREATE TABLE note (id int PRIMARY KEY)")
	s.Set("skipped.operations=none")
	login := func(user, password string) map[string]string {
		return map[string]string{"bootstrap.servers": address, "security.protocol": "SASL_SSL", "ssl.truststore.type": "PEM", "ssl.truststore.location": authority.CertFile,
			"sasl.mechanism": "PLAIN", "sasl.jaas.config": fmt.Sprintf(`%s username="%s" password="%s";`, module, user, password)}
	}
	expect := func(client, changes map[string]string, want ...string) {
		t.Helper()
		var text strings.Builder
		maps.Copy(client, changes)
		for key, value := range client {
			fmt.Fprintf(&text, "%s=%s\n", key, value)
		}
		command := testbed.Launch(t, nil, testbed.SpoorBinary(t), "validate", s.file(), "--json", "--command-config", writeFile(t, "client.properties", text.String()))
		command.Wait(t)
		var r spoor.Report
		if out := command.Log(); json.NewDecoder(strings.NewReader(out[max(strings.Index(out, "{"), 0):])).Decode(&r) != nil || strings.Contains(out, "s3cret") {
			t.Fatalf("the command prints: %s", out)
		}
		expectFindings(t, r.Findings, want...)
	}
	expect(login("root", "s3cret"), nil, "error topic-missing item", "error topic-missing note")
	expect(login("root", "not-s3cret"), nil, "error kafka-login producer.sasl.jaas.config")
	expect(login("root", "s3cret"), map[string]string{"ssl.truststore.location": testbed.NewAuthority(t).CertFile}, "error kafka-tls producer.ssl.truststore.location")
	expect(map[string]string{"bootstrap.servers": address}, nil, "error kafka-unreachable producer.security.protocol")
	expect(map[string]string{"bootstrap.servers": misadvertised}, nil, "error broker-unreachable bootstrap.servers")

	admin := secured.Admin(t)
	_, err := admin.CreateTopic(t.Context(), 1, 1, nil, s.db.Topic("item"))
	testbed.Must(t, err)
	for topic, operation := range map[string]kadm.ACLOperation{"item": kadm.OpRead, "note": kadm.OpWrite} {
		_, err = admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:task").AllowHosts("*").Topics(s.db.Topic(topic)).ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation))
		testbed.Must(t, err)
	}
	expect(login("task", "s3cret"), nil, "error topic-denied item", "warning topic-unsure note", "warning topic-denied trail.topic", "warning topic-denied trail.state.topic")
	s.Set("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1", "trail.mode=off")
	expect(login("task", "s3cret"), nil, "error topic-denied item", "error topic-refused note")
	expect(login("root", "s3cret"), nil)
}

func readFile(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	testbed.Must(t, err)
	return string(data)
}

// It logs how long the routes take, and holds only that they answer within their own limits.
func TestTwoThousandTables(t *testing.T) {
	for _, server := range []string{"postgres", "mysql"} {
		t.Run(server, func(t *testing.T) {
			const tables = 2000
			s := newSubject(t, server)
			for i := range tables {
				s.db.Exec(t, fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, a int, b bigint, c varchar(40), d text, e decimal(9,2), f date, g timestamp, h smallint, i int NOT NULL DEFAULT 1)", i))
			}
			s.Set("topic.creation.default.partitions=6", "topic.creation.default.replication.factor=1", "rules.a.tables=.*", "rules.a.where=id > 0")
			for _, route := range []string{"/validation/tables", "/validation", "/connector-plugins/" + s.Config["connector.class"] + "/config/validate"} {
				var r spoor.Report
				began, reply := time.Now(), worker.Do(t, http.MethodPut, route, s.Config)
				t.Logf("%s: %v, %d KB", route, time.Since(began).Round(time.Millisecond), len(reply.Body)>>10)
				reply.Decode(t, &r)
				if r.Errors > 0 || len(r.Unchecked) > 0 || strings.HasPrefix(route, "/validation") && len(r.Tables) < tables {
					t.Errorf("%s has %d tables and %d errors: %.1000s", route, len(r.Tables), r.Errors, reply.Body)
				}
			}
		})
	}
}
