package ddl

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/tabular"
	spoor "github.com/spoorcdc/spoor/connect/worker"
)

// A subject is a connector that is only validated.
type subject struct {
	*testing.T
	*testbed.Connector
	db *testbed.AnyDatabase
}

func newSubject(t *testing.T, server string, statements ...string) *subject {
	db := testbed.NewAnyDatabase(t, server)
	db.Exec(t, statements...)
	s := &subject{t, worker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), db}
	s.Set("name=" + db.Name)
	return s
}

func (s *subject) validate(settings ...string) (r spoor.Report) {
	s.Set(settings...)
	worker.Do(s.T, http.MethodPut, "/validation", s.Config).Decode(s.T, &r)
	return r
}

// expect takes each finding as its severity, its code, and its table's name or else its setting.
func (s *subject) expect(v []tabular.Finding, want ...string) {
	s.Helper()
	expectFindings(s.T, v, want...)
}

func expectFindings(t *testing.T, findings []tabular.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		about := f.Table[strings.LastIndexByte(f.Table, '.')+1:]
		if about == "" {
			about = f.Setting
		}
		if got = append(got, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Code, " ", about))); f.Message == "" || f.Cure == "" {
			t.Errorf("a finding lacks its message or its cure: %+v", f)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if text, _ := json.MarshalIndent(findings, "", " "); !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q\n%s", got, want, text)
	}
}

func errorsOf(r spoor.Report) []tabular.Finding { return r.Findings[:r.Errors] }

// cure runs the SQL of the findings.
func (s *subject) cure(findings []tabular.Finding) {
	for _, f := range findings {
		for statement := range strings.Lines(f.SQL) {
			s.db.Exec(s.T, statement)
		}
	}
}

func (s *subject) expectNoTopics() {
	if i := slices.IndexFunc(kafka.Topics(s.T), func(topic string) bool { return strings.Contains(topic, s.db.Name) }); i >= 0 {
		s.Errorf("validation has created topic %s", kafka.Topics(s.T)[i])
	}
}

func TestValidationFindsAllOnPostgresAtOnceAndItsSQLCuresIt(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "postgres", "CREATE TABLE item (id int PRIMARY KEY, body text, stock int DEFAULT 5, secret text)", "CREATE TABLE log (n int)",
		"CREATE TABLE guarded (id int PRIMARY KEY)", "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY")
	s.db.Exec(t, "CREATE ROLE "+s.db.Name+" LOGIN", "GRANT SELECT ON log, guarded TO "+s.db.Name)
	r := s.validate("database.user="+s.db.Name, "tombstones.on.delete=perhaps", "snapshot.mod=initial", "column.mask.with.3.chars=public.item.secret",
		"rules.a.tables=public.item", "rules.a.where=stock > 0", "transforms=route", "transforms.route.type=RegexRouter", "transforms.route.regex=(.*)\\.public\\.(.*)", "transforms.route.replacement=$1-$2")
	s.expect(r.Findings, "error setting tombstones.on.delete", "error right database.user", "error right item", "error right guarded", "error publication publication.autocreate.mode", "error no-identity log",
		"warning setting snapshot.mod", "warning no-key log", "warning toast item", "warning no-old-row item", "warning default-for-null item", "warning truncates-skipped skipped.operations")
	item := r.Tables[1]
	if item.Topic != s.db.Name+"-item" || *item.TopicExists || string(item.Sample.Key) != `{"id":1}` || len(r.Unchecked) > 0 || r.Kafka.ClusterID != testbed.KafkaClusterID {
		t.Errorf("the table is %+v in %+v", item, r)
	}
	testbed.Must(t, testbed.Mentions(string(item.Sample.Value), `"after":{"id":1,"body":"1","stock":1,"secret":"***"}`))
	db := testbed.SharedPostgres(t).Database(s.db.Name)
	if testbed.Query[bool](t, db, "SELECT EXISTS (SELECT FROM pg_publication) OR EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())") {
		t.Errorf("validation has changed the database")
	}
	s.expectNoTopics()

	s.cure(r.Findings)
	s.expect(s.validate("tombstones.on.delete", "snapshot.mod", "skipped.operations=none", "value.converter=JsonConverter", "value.converter.replace.null.with.default=false").Findings, "warning no-key log")
	s.Submit()
	s.db.AwaitStreaming(t)
	s.expect(s.validate().Findings, "warning no-key log", "warning slot slot.name")
	s.expect(s.validate("name=another", "slot.name=another").Findings, "warning no-key log", "warning prefix-taken topic.prefix")
}

func TestValidationJudgesTopics(t *testing.T) {
	t.Parallel()
	var statements []string
	for _, table := range []string{"eu (id int PRIMARY KEY)", "us (id int PRIMARY KEY, n int)", "a_b (id int PRIMARY KEY)", `"a.b" (id int PRIMARY KEY)`, "c_d (id int PRIMARY KEY)",
		"events (id int PRIMARY KEY)", "brief (id int PRIMARY KEY)", "typed (id int PRIMARY KEY)", "log (n int); ALTER TABLE log REPLICA IDENTITY FULL"} {
		statements = append(statements, "CREATE TABLE "+table)
	}
	s := newSubject(t, "postgres", statements...)
	kafka.CreateTopic(t, s.db.Topic("log"), 1, "cleanup.policy=compact", "min.compaction.lag.ms=1000")
	kafka.CreateTopic(t, s.db.Topic("brief"), 1, "retention.ms=60000")
	kafka.CreateTopic(t, s.db.Topic("c.d"), 1)
	r := s.validate("ddl.events=true", "ddl.events.statements=false", "rules.a.tables=public.(eu|us)", "rules.a.topic="+s.db.Name+".all",
		"rules.b.tables=public.events", "rules.b.topic="+s.db.Name+".ddl", "rules.c.tables=public.typed", "rules.c.where=id == 'one'", "rules.d.tables=public.none")
	s.expect(r.Findings, "error topic-mixed us", "error topic-collision a_b", "error topic-collision c_d", "error topic-reserved events", "error keyless-compacted log", "error rule typed",
		"warning topic-shared eu", "warning no-key log", "warning retention brief", "warning no-match rules.d.tables")

	// Connect's route has those of the rules, and none of the others.
	var theirs spoor.Validation
	s.Checked(http.MethodPut, "/connector-plugins/PostgresConnector/config/validate", s.Config).Decode(t, &theirs)
	var keys []string
	for _, c := range theirs.Configs {
		if len(c.Value.Errors) > 0 {
			keys = append(keys, c.Value.Name)
		}
	}
	if slices.Sort(keys); !slices.Equal(keys, []string{"rules.a.topic", "rules.b.topic", "rules.c.where"}) {
		t.Errorf("Connect's route has errors in %q", keys)
	}
	s.Refused("rules.a.topic", "differ in column n")

	s.Config = s.db.ConnectorConfig(t, kafka)
	s.Set("name="+s.db.Name, "table.include.list=public.eu", "trail.topic="+s.db.Topic("eu"))
	s.Refused("trail.topic", "public.eu")
	r = s.validate("trail.topic", "trail.mode=off", "topic.creation.default.partitions=1", "topic.creation.default.replication.factor=3")
	s.expect(errorsOf(r), "error topic-refused eu")
	s.expect(errorsOf(s.validate("topic.creation.default.replication.factor=1")))
	if slices.Contains(kafka.Topics(t), s.db.Topic("eu")) {
		t.Errorf("validation has created a topic")
	}
}

func TestValidationJudgesEachTablesTruncates(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "postgres", "CREATE TABLE told (id int PRIMARY KEY)", "CREATE TABLE silent (id int PRIMARY KEY)", "CREATE TABLE compact (id int PRIMARY KEY)")
	kafka.CreateTopic(t, s.db.Topic("compact"), 1, "cleanup.policy=compact", "min.compaction.lag.ms=1000")
	s.expect(s.validate("ddl.events=true", "ddl.events.statements=false", "ddl.events.tables=.*told,.*compact").Findings, "warning truncates-skipped silent")
	r := s.validate("skipped.operations=none", "rules.a.tables=.*told,.*silent", "rules.a.skip=t")
	if s.expect(r.Findings, "warning truncates-skipped silent", "warning truncate-compacted compact"); !strings.Contains(fmt.Sprint(r.Findings), "rules.a.skip") {
		t.Errorf("the rule is not named in %v", r.Findings)
	}
}

func TestValidationShowsSecretsAsTheirPlaceholders(t *testing.T) {
	t.Parallel()
	s, file := newSubject(t, "postgres", "CREATE TABLE item (id int PRIMARY KEY)"), filepath.Join(t.TempDir(), "secrets")
	testbed.Must(t, os.WriteFile(file, []byte("column=hush\nbrokers="+kafka.BootstrapServers()), 0o600))
	brokers, column := "${file:"+file+":brokers}", "${file:"+file+":column}"
	r := s.validate("producer.override.bootstrap.servers="+brokers, "rules.a.tables=.*", "rules.a.rename.column.id="+column)
	if text, _ := json.Marshal(r); r.Kafka.Clients[0].Servers != brokers || r.Tables[0].Key[0] != column || strings.Contains(string(text), "hush") {
		t.Errorf("the report is %s", text)
	}
	var c spoor.ConnectionReport
	if worker.Do(t, http.MethodPut, "/validation/kafka", s.Config).Decode(t, &c); c.Clients[1].Servers != brokers {
		t.Errorf("the report is %+v", c)
	}
}

// Validation cannot know of a table that is yet to come.
func TestALaterTableDoesNotReachTheWorkersTopics(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker)
	r.start("rules.a.tables=public.(.*)", "rules.a.topic="+group+"-$1")
	r.exec("CREATE TABLE configs (id int PRIMARY KEY)", "INSERT INTO configs VALUES (1)")
	r.Fails("public.configs", group+"-configs, which is the worker's own")
}

func TestValidationOnMySQL(t *testing.T) {
	t.Parallel()
	validateMySQL(t, "mysql", "error right database.user")
}

func validateMySQL(t *testing.T, server string, more ...string) {
	s := newSubject(t, server, "CREATE TABLE parent (id int PRIMARY KEY, kind enum('a', 'b') NOT NULL, made datetime)",
		"CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)")
	user := s.db.Name + "w"
	s.db.Exec(t, "SET sql_log_bin = 0", "CREATE USER "+user+" IDENTIFIED BY '"+testbed.MySQLPassword+"'", "GRANT SELECT ON parent TO "+user, "GRANT INSERT ON child TO "+user)
	r := s.validate("database.user="+user, "skipped.operations=none")
	s.expect(errorsOf(r), append(more, "error right database.user", "error right database.user", "error right child")...)
	s.cure(r.Findings)
	r = s.validate()
	s.expect(r.Findings, "warning cascade child")
	testbed.Must(t, testbed.Mentions(string(r.Tables[1].Sample.Value), `"after":{"id":1,"kind":"a","made":1767268800000}`))
	s.expectNoTopics()
	s.expectListed("child id,parent id", "parent id,kind,made id")
	s.db.Exec(t, "SET sql_log_bin = 1")
	s.Submit()
	s.Logs("Streaming")
	s.expect(s.validate("database.password=wrong").Findings, "error database-login database.password")
}

// expectListed takes each table as its name, columns and key.
func (s *subject) expectListed(want ...string) {
	s.Helper()
	config := map[string]string{}
	for key, value := range s.Config {
		if key == "connector.class" || strings.HasPrefix(key, "driver.") || strings.HasPrefix(key, "database.") && key != "database.server.id" {
			config[key] = value
		}
	}
	var listing spoor.TableListing
	worker.Do(s.T, http.MethodPut, "/validation/tables", config).Decode(s.T, &listing)
	var got []string
	for _, table := range listing.Tables {
		var names []string
		for _, c := range table.Columns {
			names = append(names, c.Name)
		}
		if table.Captured {
			got = append(got, strings.TrimSpace(table.Name+" "+strings.Join(names, ",")+" "+strings.Join(table.Key, ",")))
		}
	}
	if !slices.Equal(got, want) || len(listing.Findings) > 0 {
		s.Errorf("got %q and %v, want %q", got, listing.Findings, want)
	}
}

func TestValidationOnSQLServer(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "sqlserver", "CREATE TABLE item (id int PRIMARY KEY, name nvarchar(20))", "CREATE TABLE dbo.late (id int PRIMARY KEY)", "CREATE TABLE log (n int)")
	s.db.Exec(t, "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION OFF")
	r := s.validate("table.include.list=dbo.item,dbo.late,dbo.log,dbo.none", "snapshot.isolation.mode=snapshot")
	s.expect(r.Findings, "error no-capture-instance late", "error server-setting snapshot.isolation.mode", "warning no-key log", "warning no-match table.include.list")
	if item := r.Tables[0]; item.Topic != s.db.Topic("item") || item.Columns[1] != (tabular.SourceColumn{Name: "name", Type: "nvarchar(20)", Nullable: true, Field: "name"}) {
		t.Errorf("the table is %+v", item)
	}
	s.cure(r.Findings)
	s.expect(errorsOf(s.validate()))
	s.expectNoTopics()
	s.expectListed("item id,name id", "late id id", "log n")
	s.expect(errorsOf(s.validate("database.names="+s.db.Name+",absent")), "error database-login database.names")
	s.expect(s.validate("database.password=wrong").Findings, "error database-login database.password")
}

func (s *subject) file() string {
	data, err := json.Marshal(map[string]any{"name": s.db.Name, "config": s.Config})
	testbed.Must(s.T, err)
	return writeFile(s.T, "connector.json", string(data))
}

func writeFile(t *testing.T, name, text string) string {
	file := filepath.Join(t.TempDir(), name)
	testbed.Must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func TestTheCommandNeedsNoWorker(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "postgres", "CREATE TABLE item (id int PRIMARY KEY)", "CREATE TABLE \"lo\x1bg\" (n int)")
	command := func(args ...string) *testbed.Command {
		return testbed.Launch(t, nil, testbed.SpoorBinary(t), append([]string{"validate", s.file()}, args...)...)
	}
	s.expectListed("item id id", "lo\x1bg n")
	out := command("--bootstrap-server", kafka.BootstrapServers()).Fails(t)
	testbed.Must(t, testbed.Mentions(out, s.db.Topic("item")+" (new)", `key    {"id":1}`, `ALTER TABLE "public"."lo\u001bg" REPLICA IDENTITY FULL;`, "2 tables, 1 error, 2 warnings."))
	s.Set("table.include.list=public.item", "publication.autocreate.mode=filtered")
	testbed.Must(t, testbed.Mentions(command().Succeeds(t), "Not checked in full: kafka, topics."))
	var r spoor.Report
	testbed.Must(t, json.Unmarshal([]byte(command("--url", worker.URL, "--json").Succeeds(t)), &r))
	if len(r.Tables) != 1 || r.Tables[0].Sample == nil || len(r.Unchecked) > 0 {
		t.Errorf("the report is %+v", r)
	}
}

func TestTheConnectionToKafkaCanBeTested(t *testing.T) {
	t.Parallel()
	var r spoor.ConnectionReport
	worker.Do(t, http.MethodPut, "/validation/kafka", nil).Decode(t, &r)
	if r.Errors > 0 || len(r.Clients) != 3 || !r.Clients[0].Connected || len(r.Brokers) != 1 || !r.Brokers[0].Reached {
		t.Errorf("the report is %+v", r)
	}
	closed := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	worker.Do(t, http.MethodPut, "/validation/kafka", map[string]string{"producer.override.bootstrap.servers": closed}).Decode(t, &r)
	expectFindings(t, r.Findings, "error kafka-unreachable producer.override.bootstrap.servers")
}
