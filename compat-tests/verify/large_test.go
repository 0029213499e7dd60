//go:build large

package verify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

var noSchemas = []string{"key.converter=" + jsonConverter, "key.converter.schemas.enable=false", "value.converter=" + jsonConverter, "value.converter.schemas.enable=false"}

func TestTenMillionRows(t *testing.T) {
	const rows, limit = 10_000_000, 300e6
	w := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties(), WithoutRaceDetector: true})
	r := onPostgres(t, w)
	r.stock("item", quietKeys)
	r.exec(fmt.Sprintf("INSERT INTO item SELECT id, id, id / 100.0, 'the body of row ' || id, 'secret' FROM generate_series(%d, %d) id", quietKeys+1, rows))
	r.Set(noSchemas...)
	r.Submit("producer.override.compression.type=lz4")
	testbed.EventuallyWithin(t, 20*time.Minute, func() error {
		if n := kafka.Count(t, r.topic); n < rows {
			time.Sleep(time.Second)
			return fmt.Errorf("the topic has %d records", n)
		}
		return nil
	})
	r.streaming()
	writes := r.write("item", rows)
	testbed.Must(t, kafka.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: r.topic, Key: []byte(`{"id":1}`)}).FirstErr())

	began := time.Now()
	var job worker.Verification
	w.Do(t, http.MethodPost, r.Path("/verify"), nil)
	testbed.EventuallyWithin(t, 20*time.Minute, func() error {
		time.Sleep(time.Second / 2)
		if w.Do(t, http.MethodGet, r.Path("/verify"), nil).Decode(t, &job); job.State == "running" {
			return fmt.Errorf("the job is at %+v", *job.Progress)
		}
		return nil
	})
	peak := testbed.PeakMemory(t, w.PID())
	if t.Logf("%.0f s, %d writes, a peak of %.0f MB: %+v", time.Since(began).Seconds(), writes.Load(), peak/1e6, job); peak > limit {
		t.Errorf("that is more than %.0f MB", limit/1e6)
	}
	if len(job.Topics) != 1 || job.Topics[0].Rows < rows*0.99 || len(job.Topics[0].Findings) != 1 || job.Topics[0].Counts.Missing != 1 {
		t.Errorf("want one missing key, and nothing else")
	}
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	r := onServer(t, shared, testbed.SharedMySQLOf(t, localmysql.MariaDB, false))
	r.stock("item", 3000)
	r.start(threePartitions...)
	r.findsAndRepairs("item", 3000, byID, "n")
}

func TestEachDatabaseUnderRules(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, *testbed.Worker) *rig{"postgres": onPostgres, "mysql": onMySQL, "sqlserver": onSQLServer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, shared)
			r.stock("item", 500)
			r.stock("item_us", 500)
			table := strings.TrimPrefix(r.topic, r.Name+".") + "_us"
			if name == "postgres" {
				r.exec("ALTER TABLE item REPLICA IDENTITY FULL; ALTER TABLE item_us REPLICA IDENTITY FULL")
			}
			r.topic, r.netted = r.Name+".all", true
			r.start(append(threePartitions, "envelope.dialect=ordered", "net.changes=true", `rules.a.tables=.*\.item.*`, "rules.a.topic="+r.topic, "rules.a.key.tag=origin",
				"rules.a.rename.column.n=amount", "rules.a.rename.column.id=number", "rules.a.columns.exclude=secret", "rules.a.where=id < 10 || n % 3 != 0", "rules.a.derive.twice=n * 2")...)
			r.write("item", 500)
			r.findsAndRepairs("item_us", 500, `{"number":%d,"origin":"`+table+`"}`, "amount,twice")
		})
	}
}

func TestRenamedTablesChosenKeysAndSkips(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.exec("CREATE TABLE account (nick text UNIQUE, nr int NOT NULL UNIQUE, n int)", "CREATE TABLE price (sku text, region text, cents int, note text)",
		"CREATE TABLE hidden (id int PRIMARY KEY)", "ALTER TABLE account REPLICA IDENTITY FULL", "ALTER TABLE price REPLICA IDENTITY FULL",
		"INSERT INTO account VALUES (NULL, 1, 1), (NULL, 2, 2)", "INSERT INTO price VALUES ('a', 'eu', 1, ''), ('a', 'us', 2, '')", "INSERT INTO hidden VALUES (1)")
	r.start("key.fallback=strict", "ddl.events=true", "ddl.events.announce=recreate", "rules.h.tables=public.hidden", "rules.h.exclude=true",
		"rules.a.tables=public.account", "rules.a.rename.schema=crm", "rules.a.rename.table=client", "rules.a.skip=d",
		"rules.p.tables=public.price", "rules.p.key=region,sku", "rules.p.columns.include=cents")
	r.exec("UPDATE price SET region = 'uk' WHERE region = 'us'", "UPDATE account SET n = 3")
	if text := r.run(0); !strings.Contains(text, r.Name+".crm.client") || strings.Contains(text, "hidden") {
		t.Errorf("got %s", text)
	}
	r.exec("DELETE FROM account WHERE nr = 1")
	r.says(1, []string{"account"}, "leave out deletes")
	r.finds(0, []string{"account", "--repair"}, `extra {"nr":1}`)
	r.unseen("UPDATE price SET note = 'left out', cents = CASE region WHEN 'eu' THEN 5 ELSE cents END")
	r.finds(0, []string{"price", "--repair"}, `different {"region":"eu","sku":"a"} cents`)
	r.run(0)
}

func TestTransformsAndKeys(t *testing.T) {
	t.Parallel()
	const kafkas = "org.apache.kafka.connect.transforms."
	for name, c := range map[string]struct {
		settings      []string
		topic, key, n string
	}{
		"string keys": {[]string{"key.converter=org.apache.kafka.connect.storage.StringConverter"}, ".public.item", `"Struct{id=%d}"`, "n"},
		"key columns": {[]string{"message.key.columns=public.item:secret,id", "tombstones.on.delete=false", "decimal.handling.mode=double"}, ".public.item", `{"secret":"secret %d","id":%[1]d}`, "n"},
		"flat": {[]string{
			"transforms=unwrap,key,rename,mask,route", unwrap, "transforms.key.type=" + kafkas + "ExtractField$Key", "transforms.key.field=id",
			"transforms.rename.type=" + kafkas + "ReplaceField$Value", "transforms.rename.renames=n:m", "transforms.mask.type=" + kafkas + "MaskField$Value", "transforms.mask.fields=secret",
			"transforms.route.type=" + kafkas + "RegexRouter", `transforms.route.regex=(.*)\.public\.(.*)`, "transforms.route.replacement=$1-$2",
			"value.converter=" + jsonConverter, "value.converter.decimal.format=NUMERIC",
		}, "-item", "%d", "m"},
		"logical table": {[]string{
			"transforms=all", "transforms.all.type=io.debezium.transforms.ByLogicalTableRouter", `transforms.all.topic.regex=(.*)\.public\.(.*)`, "transforms.all.topic.replacement=$1.all",
			"transforms.all.key.field.name=from", `transforms.all.key.field.regex=.*\.(.*)`, "transforms.all.key.field.replacement=$1",
		}, ".all", `{"id":%d,"from":"item"}`, "n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := onPostgres(t, shared)
			if r.stock("item", 1000); name == "logical table" {
				r.exec("CREATE TABLE aaa (id int PRIMARY KEY, other text); INSERT INTO aaa VALUES (2, 'other')")
			}
			r.exec("ALTER TABLE item REPLICA IDENTITY FULL")
			r.topic = r.Name + c.topic
			r.start(c.settings...)
			r.findsAndRepairs("item", 1000, c.key, c.n)
		})
	}
}

func TestCutStrings(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 5)
	r.exec("UPDATE item SET body = repeat('é', 800000) WHERE id > 3")
	r.start("oversize.handling.mode=truncate")
	r.says(0, nil, "cut to fit a record: 2.")
	r.unseen("UPDATE item SET body = 'x' || body WHERE id = 5")
	r.finds(1, nil, `different {"id":5} body`)
	r.finds(0, repair, `different {"id":5} body`)
}

// unseen makes a change that PostgreSQL does not send.
func (r *rig) unseen(statement string) {
	r.Helper()
	r.exec("ALTER PUBLICATION dbz_publication SET (publish = '')", statement, "ALTER PUBLICATION dbz_publication SET (publish = 'insert, update, delete, truncate')")
}

func TestPostgresTypes(t *testing.T) {
	t.Parallel()
	const columns = `(id uuid, at timestamp(6), amount numeric(12,3), free numeric, f real, d double precision, b bytea, doc jsonb, tags text[], nums numeric(5,1)[], h hstore,
		p point, z timestamptz, day date, span interval, bits bit(9), yes bool, m money, PRIMARY KEY (id, at, amount))`
	const values = `INSERT INTO item VALUES (gen_random_uuid(), clock_timestamp(), -random() * 1000, 1.50, 0.1, 'NaN', '\x00ff', '{"a": [1, "b c"]}', '{é,NULL}', '{1.5,-2}', 'a=>1,b=>NULL,c=>3',
		'(1,2)', now(), '0001-01-01', '1 day', B'101010101', true, 1.25), (gen_random_uuid(), now(), 0, NULL, '-Infinity', '-0', '', 'null', '{}', NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL)`
	for name, settings := range map[string][]string{
		"json": nil, "avro": {"hstore.handling.mode=map"},
		"modes": append(noSchemas, "value.converter.decimal.format=NUMERIC", "time.precision.mode=connect", "binary.handling.mode=hex", "hstore.handling.mode=map"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := onPostgres(t, shared)
			if r.exec("CREATE EXTENSION hstore; CREATE TABLE item "+columns, values); name == "avro" {
				r.inAvro()
			}
			r.start(settings...)
			r.exec(values, "ALTER TABLE item ADD later int; ALTER TABLE item ALTER nums TYPE numeric(8,3)[]", values)
			r.finds(0, nil)
			r.unseen("DELETE FROM item WHERE amount = 0; UPDATE item SET f = 0.10000001")
			r.says(0, repair, "3 extra, 3 different; 6 repaired")
		})
	}
}

func TestMySQLTypesAndChangesOutsideTheBinlog(t *testing.T) {
	t.Parallel()
	r := onMySQL(t, shared)
	const values = `INSERT INTO item VALUES (%d, 'Ä', '{"a": [1, 2.50, 1e20, "b c"], "é": {}}', 0.1, 1.25, 'b', 'a,b', '2020-01-02 03:04:05.678', '2020-01-02 03:04:05', b'101', x'00ff', 18446744073709551615, POINT(1, 2), true)`
	r.exec(`CREATE TABLE item (id int, code varchar(9), doc json, f float, d decimal(9,3), e enum('a','b'), s set('a','b'), dt datetime(3), ts timestamp NULL, bits bit(3), b binary(4), u bigint unsigned, g geometry, yes boolean,
		PRIMARY KEY (id, code))`, fmt.Sprintf(values, 1), fmt.Sprintf(values, 2))
	r.start()
	r.exec(fmt.Sprintf(values, 3))
	r.finds(0, nil)
	r.exec("SET sql_log_bin = 0; UPDATE item SET code = 'a' WHERE id = 1; UPDATE item SET doc = JSON_SET(doc, '$.a[3]', 'bc') WHERE id = 3; SET sql_log_bin = 1")
	r.finds(0, repair, `missing {"id":1,"code":"a"}`, `extra {"id":1,"code":"Ä"}`, `different {"id":3,"code":"Ä"} doc`)
	r.finds(0, nil)
}

func TestPlaceholdersAndDefaultsAreCuredAsTheNotesSay(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.exec("CREATE TABLE item (id int PRIMARY KEY, n int DEFAULT 7, yes bool, body text, raw bytea); ALTER TABLE item ALTER body SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL",
		"INSERT INTO item SELECT id, 1, true, repeat('x', 9000), repeat('y', 9000)::bytea FROM generate_series(1, 4) id")
	r.start()
	r.exec("UPDATE item SET n = 2 WHERE id = 1; UPDATE item SET id = 9 WHERE id = 2; UPDATE item SET n = NULL WHERE id = 3; UPDATE item SET n = 0, yes = false WHERE id = 4")
	r.unseen("UPDATE item SET n = 1, yes = true WHERE id = 4")
	r.finds(1, nil, `different {"id":4} n,yes`, `placeholder {"id":9} body,raw`, `default {"id":3} n`)
	r.says(3, repair, "2 repaired", "last record has a placeholder: 1.")
	r.Stop()
	r.Resume("value.converter="+jsonConverter, "value.converter.replace.null.with.default=false")
	r.streaming()
	r.finds(0, repair, `different {"id":3} n`)
}

func TestRetentionTruncatesAndSkips(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 9)
	r.start(append(threePartitions, "skipped.operations=d")...)
	r.exec("TRUNCATE item", "INSERT INTO item (id) VALUES (1), (2), (30)")
	r.finds(0, nil)
	r.exec("DELETE FROM item WHERE id = 2")
	r.says(1, nil, "1 extra", "leave out deletes")
	r.finds(0, repair, `extra {"id":2}`)

	admin := kafka.Admin(t)
	ends, err := admin.ListEndOffsets(t.Context(), r.topic)
	testbed.Must(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	testbed.Must(t, err)
	r.finds(3, nil, `undecided {"id":1}`, `undecided {"id":30}`)
	r.says(3, []string{"--limit=1"}, "retention has removed", "and 1 more")
}

func TestACompactedTopic(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.exec("CREATE TABLE item (id int PRIMARY KEY, n int, body text); ALTER TABLE item ALTER body SET STORAGE EXTERNAL",
		"INSERT INTO item SELECT id, 0, repeat('x', 9000) FROM generate_series(1, 5) id")
	r.start("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1", "topic.creation.default.cleanup.policy=compact")
	r.exec("UPDATE item SET n = 1 WHERE id = 1", "DELETE FROM item WHERE id = 2")
	r.finds(0, nil)
	kafka.AwaitCompacted(t, []string{r.topic}, func(records []*kgo.Record) error {
		if len(records) != 4 {
			return fmt.Errorf("%d records are left", len(records))
		}
		return nil
	})
	testbed.Must(t, kafka.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: r.topic, Key: []byte("starts a segment")}).FirstErr())
	r.unseen("DELETE FROM item WHERE id = 3; INSERT INTO item VALUES (6, 0, '')")
	r.finds(0, repair, `missing {"id":6}`, `extra {"id":3}`, `placeholder {"id":1} body`)
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 3)
	r.says(2, nil, "not found")
	r.start("processor=audit")
	r.says(2, nil, "has a processor", "no table could be compared")
	r.says(2, []string{"other"}, "captures no table other")
	shared.Do(t, http.MethodPut, r.Path("/pause"), nil)
	shared.AwaitState(t, r.Name, "PAUSED")
	r.says(2, nil, "is paused")
	shared.Do(t, http.MethodGet, r.Path("/verify"), nil)
	r.Stop()
	r.says(2, nil, "is stopped")
}

func TestAJobOutlastsItsConnectionAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 3)
	r.start()
	r.finds(0, nil)
	lock, err := r.db.BeginTx(t.Context(), nil)
	testbed.Must(t, err)
	_, err = lock.Exec("LOCK item")
	testbed.Must(t, err)
	route := r.Path("/verify")
	shared.Do(t, http.MethodPost, route, nil)
	r.says(2, nil, "being verified already")
	testbed.Must(t, testbed.Mentions(shared.Do(t, http.MethodDelete, route, nil).String(), `"state":"cancelled"`))

	shared.Do(t, http.MethodPost, route, nil)
	r.exec("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = current_database()")
	r.Logs("The task will try again")
	testbed.Must(t, lock.Rollback())
	r.Await(func() error {
		return testbed.Mentions(shared.Do(t, http.MethodGet, route, nil).String(), `"state":"done","verdict":"equal"`)
	})
}

func TestTasksOnSeveralWorkers(t *testing.T) {
	t.Parallel()
	options := testbed.WorkerOptions{Properties: kafka.WorkerProperties()}
	workers := []*testbed.Worker{testbed.StartWorker(t, options), testbed.StartWorker(t, options)}
	r, other := onSQLServer(t, workers[0]), onSQLServer(t, workers[0])
	r.stock("item", 5)
	other.stock("part", 5)
	testbed.SharedSQLServer(t).Database(other.Name).AddReader(t, r.Name)
	r.start("tasks.max=2", "database.names="+r.Name+","+other.Name)
	kafka.AwaitRecords(t, r.Name+"."+other.Name+".dbo.part", 5)
	r.exec("DELETE FROM item WHERE id = 2", "UPDATE item SET n = 30 WHERE id = 3")
	r.says(0, nil, "dbo.item", "dbo.part")
	r.plant("item")
	for _, r.Worker = range workers {
		r.says(1, nil, "1 missing, 1 extra, 1 different", "dbo.part")
		r.finds(0, []string{"part"})
	}
}

func TestAJobOutlastsAColumnOnMySQL(t *testing.T) {
	t.Parallel()
	r := onMySQL(t, shared)
	r.stock("item", 3)
	r.start()
	keeper, err := r.db.Conn(t.Context())
	testbed.Must(t, err)
	defer keeper.Close()
	_, err = keeper.ExecContext(t.Context(), "LOCK TABLES item WRITE")
	testbed.Must(t, err)
	route := r.Path("/verify")
	shared.Do(t, http.MethodPost, route, nil)
	r.Await(func() error {
		return r.db.QueryRow("SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%' AND info LIKE CONCAT('%', DATABASE(), '%item%')").Scan(new(int))
	})
	_, err = keeper.ExecContext(t.Context(), "ALTER TABLE item DROP secret; UNLOCK TABLES")
	testbed.Must(t, err)
	var job string
	r.Await(func() error {
		job = shared.Do(t, http.MethodGet, route, nil).String()
		return testbed.Mentions(job, `"ended"`)
	})
	testbed.Must(t, testbed.Mentions(job, `"state":"done","verdict":"equal"`))
}
