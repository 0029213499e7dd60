//go:build large

package reloads

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// keyed is a table whose key has a type, and values that a careless cursor would skip or repeat.
type keyed struct{ typ, values string }

// checkKeys reloads one table for each type, a row at a time.
func checkKeys(t *testing.T, tables []keyed, exec func(sql string), start func(settings ...string) *rig) {
	for i, k := range tables {
		exec(fmt.Sprintf("CREATE TABLE t%d (k %s NOT NULL, n int NOT NULL, PRIMARY KEY (k, n))", i, k.typ))
		for value := range strings.SplitSeq(k.values, " | ") {
			exec(fmt.Sprintf("INSERT INTO t%d VALUES (%s, 1), (%[2]s, 2)", i, value))
		}
	}
	r := start("snapshot.mode=initial", "incremental.snapshot.chunk.size=1")
	r.command(`.*\.t\d+`).Succeeds(t)
	for i, k := range tables {
		r.readsTwice(fmt.Sprint("t", i), 2*len(strings.Split(k.values, " | ")))
	}
}

func TestKeysOfPostgres(t *testing.T) {
	db := newPostgres(t, "CREATE TYPE mood AS ENUM ('z', 'a'); CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext")
	checkKeys(t, []keyed{
		{"text", `'' | 'it''s' | 'a\b' | 'é' | 'B'`}, {"ext.citext", "'a' | 'B' | 'c' | 'D'"}, {"mood", "'a' | 'z'"}, {"bytea", `'\x00' | '\xff27'`},
		{"real", "0.1 | 0.7 | -1e30"}, {"numeric(30, 10)", "0.0000000001 | -5 | 12345678901234567890"}, {"uuid", "md5('a')::uuid | md5('b')::uuid"},
		{"timestamptz", "'2020-01-01 00:00:00.000001+05' | '0044-03-15 BC'"}, {"char(3)", "'a' | 'a b'"}, {"boolean", "true | false"}, {"int[]", "'{1,2}' | '{}'"},
	}, func(sql string) { db.Exec(t, sql) }, func(settings ...string) *rig { return postgresRig(t, db, settings...) })
}

func TestAKeyThatPostgresWouldReadBackAsAnotherIsRefused(t *testing.T) {
	db := newPostgres(t, "SELECT")
	admin := db.Server.Database("postgres")
	admin.Exec(t, "DROP DATABASE "+db.Name+" WITH (FORCE)")
	admin.Exec(t, "CREATE DATABASE "+db.Name+" ENCODING EUC_JP LOCALE 'C' TEMPLATE template0")
	// Unicode has the first of twin only as the twin of a code that sorts after the second.
	db.Exec(t, `CREATE TABLE twin (k text PRIMARY KEY); INSERT INTO twin VALUES (E'\x8F\xF3\xFD'), (E'\xA4\xA2'), (E'\xB0\xA1');
		CREATE TABLE plain (k text PRIMARY KEY); INSERT INTO plain VALUES ('a'), (E'\xA4\xA2'), (E'\xB0\xA1')`)
	r := postgresRig(t, db, "snapshot.mode=initial", "incremental.snapshot.chunk.size=1")
	r.mentions(r.command("public.plain", "public.twin").Fails(t), "public.plain: completed, 3 rows", "public.twin: failed", "blocking reload")
	r.mentions(r.command("--blocking", "public.twin").Succeeds(t), "public.twin: completed, 3 rows")
	r.readsTwice("twin", 3)
}

func TestAKeyThatIsNotUniqueLosesNoRow(t *testing.T) {
	db := newPostgres(t, `CREATE EXTENSION citext; CREATE TABLE tag (name citext NOT NULL); CREATE TABLE odd (a int UNIQUE);
		ALTER TABLE tag REPLICA IDENTITY FULL; ALTER TABLE odd REPLICA IDENTITY FULL;
		INSERT INTO tag VALUES ('ab'), ('Ab'), ('aB'), ('c'); INSERT INTO odd VALUES (1), (NULL)`)
	r := postgresRig(t, db, "snapshot.mode=initial", "incremental.snapshot.chunk.size=2", "message.key.columns=public.tag:name")
	r.mentions(r.command("public.tag", "public.odd").Fails(t), "public.tag: completed, 4 rows", "public.odd: failed", "NULL")
	r.readsTwice("tag", 4)
}

func TestPartitionsAndLargeRows(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE part (a int PRIMARY KEY, b text) PARTITION BY HASH (a);
		CREATE TABLE p0 PARTITION OF part FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE p1 PARTITION OF part FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO part SELECT i, repeat('x', 400000) FROM generate_series(1, 70) i`)
	r := postgresRig(t, db, "snapshot.mode=initial", "publish.via.partition.root=true")
	r.mentions(r.command("public.p.*").Succeeds(t), "public.part: completed, 70 rows")
	r.readsTwice("part", 70)
}

func TestAnyWorkerServesAReloadThatOutlivesItsOwner(t *testing.T) {
	const rows = 30000
	db := newPostgres(t, fmt.Sprintf("CREATE TABLE item (a int PRIMARY KEY); INSERT INTO item SELECT generate_series(1, %d)", rows))
	p := properties(t, "session.timeout.ms=6000", "heartbeat.interval.ms=500", "scheduled.rebalance.max.delay.ms=0")
	workers := []*testbed.Worker{startWorker(t, p), startWorker(t, p)}
	r := newRig(t, workers[0], db.ConnectorConfig(), "public", "snapshot.mode=initial", "incremental.snapshot.chunk.size=20")
	owner := workers[0]
	if layout, err := owner.Layout(); err != nil {
		t.Fatal(err)
	} else if strings.HasSuffix(owner.URL, layout.TaskOwners()[r.Name]) {
		r.Worker = workers[1]
	} else {
		owner = workers[1]
	}
	command := r.command("public.item", "--where", "pg_sleep(0.001 * (a % 20 = 0 AND current_query() LIKE '%LIMIT 20')::int) IS NOT NULL")
	r.awaitLast("under way", func(last reload) bool { return last.Rows > rows/10 })
	owner.Kill(t)
	r.mentions(command.Succeeds(t), "completed, 30,000 rows")
	r.mentions(r.Worker.Log(), "Going on with a reload")
	r.readsTwice("item", rows)
}

func signal(t *testing.T, prefix, value string) {
	t.Helper()
	record := &kgo.Record{Topic: prefix + "-signal", Key: []byte(prefix), Value: []byte(value)}
	if err := testbed.SharedKafka(t).Client(t, kgo.AllowAutoTopicCreation()).ProduceSync(t.Context(), record).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

func TestASignalInATopicIsObeyedOnce(t *testing.T) {
	db := newPostgres(t, "CREATE TABLE item (a int PRIMARY KEY); INSERT INTO item VALUES (1)")
	kafka := testbed.SharedKafka(t)
	r := postgresRig(t, db, "signal.enabled.channels=kafka", "signal.kafka.bootstrap.servers="+kafka.BootstrapServers())
	for i, id := range []string{"before", "after"} {
		signal(t, r.Name, `{"id": "`+id+`", "type": "execute-snapshot", "data": {"data-collections": ["\"public\".\"item\""]}}`)
		r.awaitLast("completed", func(last reload) bool { return last.ID == id && last.State == "COMPLETED" })
		r.awaitStory("item", []string{"r 1", "r 1"}[:i+1]...)
		r.Stop()
		r.Resume("signal.kafka.groupId=another")
	}
	signal(t, r.Name, `{"id": "wrong", "type": "execute-snapshot", "data": {"data-collections": ["public.nope"]}}`)
	r.mentions(r.awaitState("FAILED").Error, "public.nope", "table.include.list")
}

func eachMySQL(t *testing.T, test func(*testing.T, *testbed.MySQL)) {
	for name, opts := range map[string]testbed.MySQLOptions{"MySQL": {}, "GTIDs": {GTID: true}, "MariaDB": {Version: localmysql.MariaDB}} {
		t.Run(name, func(t *testing.T) { test(t, testbed.StartMySQL(t, opts)) })
	}
}

func mysqlRig(t *testing.T, db *testbed.MySQLDatabase, settings ...string) *rig {
	return newRig(t, sharedWorker(t), db.ConnectorConfig(t, testbed.SharedKafka(t)), db.Name, settings...)
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	eachMySQL(t, func(t *testing.T, server *testbed.MySQL) {
		t.Run("keys", func(t *testing.T) {
			db := server.NewDatabase(t)
			checkKeys(t, []keyed{
				{"varchar(9)", `'' | 'it''s' | 'a\\b' | 'é' | 'B'`}, {"varchar(9) CHARSET latin1", "'Z' | 'ä' | 'a'"}, {"enum('z', 'a')", "'a' | 'z'"},
				{"varbinary(4)", "X'00' | X'FF27' | X''"}, {"float", "0.1 | 0.7 | -1e30"}, {"decimal(30, 10)", "0.0000000001 | -5 | 12345678901234567890"},
				{"bigint unsigned", "9223372036854775806 | 9223372036854775807"}, {"bit(9)", "0 | 300"}, {"year", "1999 | 2155"},
				{"timestamp(6)", "'2020-01-01 00:00:00.000001' | '2020-01-01 00:00:00.000002'"}, {"time(3)", "'-10:00:00.5' | '100:00:00'"},
				// Unicode has the second and the third only as twins of later codes.
				{"varchar(9) CHARSET cp932", "'a' | X'ED40' | X'ED41' | X'FB40'"}, {"char(3) CHARSET utf16", "'a' | 'B' | 'é'"},
			}, func(sql string) { db.Exec(t, sql) }, func(settings ...string) *rig { return mysqlRig(t, db, settings...) })
		})
		t.Run("long keys with no index", func(t *testing.T) {
			db := server.NewDatabase(t)
			db.Exec(t, "CREATE TABLE page (k varchar(2000) CHARSET latin1 NOT NULL)")
			for _, last := range "cdab" {
				db.Exec(t, fmt.Sprintf("INSERT INTO page VALUES (CONCAT(REPEAT('x', 1500), '%c'))", last))
			}
			r := mysqlRig(t, db, "snapshot.mode=initial", "incremental.snapshot.chunk.size=1", "message.key.columns="+db.Name+".page:k")
			r.command(db.Name + ".page").Succeeds(t)
			r.readsTwice("page", 4)
		})
		t.Run("DDL before a blocking reload's turn", func(t *testing.T) { alteredBeforeItsTurnOnMySQL(t, server.NewDatabase(t)) })
		t.Run("a hidden commit and DDL", func(t *testing.T) { hiddenCommitOnMySQL(t, server) })
	})
}

func alteredBeforeItsTurnOnMySQL(t *testing.T, db *testbed.MySQLDatabase) {
	db.Exec(t, "CREATE TABLE item (a int PRIMARY KEY); INSERT INTO item VALUES (1); CREATE TABLE line (a int PRIMARY KEY, b int); INSERT INTO line VALUES (1, 2)")
	r, keeper := mysqlRig(t, db), db.Connect(t)
	if _, err := keeper.ExecContext(t.Context(), "DO GET_LOCK(DATABASE(), 0)"); err != nil {
		t.Fatal(err)
	}
	r.start(fmt.Sprintf(`"tables": ["%s.item", "%[1]s.line"], "blocking": true, "where": "IF(GET_LOCK('%[1]s', a * 600), RELEASE_LOCK('%[1]s'), 0)"`, db.Name))
	db.Await(t, "SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE state = 'User lock'")
	db.Exec(t, "ALTER TABLE line CHANGE b c int, ADD d int DEFAULT 3")
	if _, err := keeper.ExecContext(t.Context(), "DO RELEASE_LOCK(DATABASE())"); err != nil {
		t.Fatal(err)
	}
	r.awaitState("COMPLETED")
	r.awaitStory("line", "r 1 2 3")
}

func hiddenCommitOnMySQL(t *testing.T, server *testbed.MySQL) {
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (a int PRIMARY KEY, b text); INSERT INTO item VALUES (1, 'old'); CREATE TABLE other (a int PRIMARY KEY); INSERT INTO other VALUES (1)")
	r := mysqlRig(t, db)
	hide, show := "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 600000, GLOBAL rpl_semi_sync_master_enabled = 1", "SET GLOBAL rpl_semi_sync_master_enabled = 0"
	if !server.IsMariaDB() {
		db.Exec(t, "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
		hide, show = strings.ReplaceAll(hide, "master", "source"), strings.ReplaceAll(show, "master", "source")
	}
	db.Exec(t, hide)
	writer, done := db.Connect(t), make(chan error)
	go func() {
		_, err := writer.ExecContext(t.Context(), "UPDATE item SET b = 'new'")
		done <- err
	}()
	r.awaitStory("item", "u 1 new")
	if seen := testbed.Query[string](t, db, "SELECT b FROM item"); seen != "old" {
		t.Fatalf("the commit is not hidden: %s", seen)
	}
	if server.IsMariaDB() || testbed.Query[string](t, db, "SELECT @@gtid_mode") == "OFF" { // where locks tell that its rows are not among them
		r.mentions(r.command(db.Name+".other").Succeeds(t), "completed, 1 rows")
	}
	r.start(`"tables": ["` + db.Name + `.item"]`)
	r.awaitWaiting("semi-synchronous")
	db.Exec(t, show)
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	r.awaitState("COMPLETED")
	r.awaitStory("item", "u 1 new", "r 1 new")

	// The rows are read only after the DDL, by a reader that was planned before it.
	keeper := db.Connect(t)
	if _, err := keeper.ExecContext(t.Context(), "LOCK TABLES item WRITE"); err != nil {
		t.Fatal(err)
	}
	go func() {
		_, err := r.Worker.Try(http.MethodPost, r.Path("/reloads"), `{"id": "altered", "tables": ["`+db.Name+`.item"]}`)
		done <- err
	}()
	db.Await(t, "SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'")
	if _, err := keeper.ExecContext(t.Context(), "ALTER TABLE item ADD c int DEFAULT 5; UNLOCK TABLES"); err != nil || <-done != nil {
		t.Fatal(err)
	}
	r.awaitLast("completed", func(last reload) bool { return last.ID == "altered" && last.State == "COMPLETED" })
	r.awaitStory("item", "u 1 new", "r 1 new", "r 1 new 5")
}

func TestKeysOfSQLServer(t *testing.T) {
	t.Parallel()
	db := testbed.SharedSQLServer(t).NewDatabase(t)
	tables := []keyed{
		{"varchar(9)", `'' | 'it''s' | 'a-b' | 'ab' | 'B'`}, {"nvarchar(9)", "N'é' | N'日本'"}, {"varchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "N'é' | N'日本'"},
		{"varbinary(4)", "0x01 | 0xFF27"}, {"real", "0.1 | 0.7 | -1e30"}, {"decimal(30, 10)", "0.0000000001 | -5 | 12345678901234567890"}, {"money", "0.0001 | -3"}, {"bit", "0 | 1"},
		{"uniqueidentifier", "'01000000-0000-0000-0000-000000000002' | '02000000-0000-0000-0000-000000000001'"},
		{"datetime", "'2020-01-01T00:00:00.003' | '2020-01-01T00:00:00.007'"}, {"datetime2(7)", "'2020-01-01T00:00:00.0000001' | '2020-01-01T00:00:00.0000002'"},
		{"datetimeoffset", "'2020-01-01T00:00:00+05:30' | '2020-01-01T00:00:00-01:00'"}, {"date", "'0001-01-01' | '2020-02-03'"}, {"time", "'00:00:00.0000001' | '23:00:00'"},
	}
	checkKeys(t, tables, func(sql string) { db.Exec(t, sql) }, func(settings ...string) *rig {
		for i := range tables {
			db.Capture(t, fmt.Sprint("dbo.t", i))
		}
		db.AwaitCaptured(t)
		return sqlServerRig(t, db, settings...)
	})
}

func sqlServerRig(t *testing.T, db *testbed.SQLServerDatabase, settings ...string) *rig {
	return newRig(t, sharedWorker(t), db.ConnectorConfig(t, testbed.SharedKafka(t)), db.Name+".dbo", settings...)
}

func TestRowsWaitForSQLServersCaptureJob(t *testing.T) {
	t.Parallel()
	db := testbed.SharedSQLServer(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (a int PRIMARY KEY, b varchar(9)); CREATE TABLE plain (a int PRIMARY KEY); INSERT INTO item VALUES (1, 'old'); INSERT INTO plain VALUES (1)")
	db.Capture(t, "dbo.item")
	r := sqlServerRig(t, db)
	r.mentions(r.command("dbo.plain").Fails(t), "sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'plain'")

	db.Exec(t, "EXEC sys.sp_cdc_stop_job; UPDATE item SET b = 'mid'; UPDATE item SET b = 'new'")
	r.start(`"tables": ["dbo.item"]`)
	r.awaitWaiting("catch up")
	db.Exec(t, "UPDATE item SET b = 'end'; EXEC sys.sp_cdc_start_job")
	r.awaitState("COMPLETED")
	r.awaitStory("item", "u 1 mid", "u 1 new", "u 1 end", "r 1 end")

	db.Capture(t, "dbo.plain")
	r.command("dbo.plain").Succeeds(t)
	r.awaitStory("plain", "r 1")
}

func TestOneRequestReachesEveryTaskAndDatabase(t *testing.T) {
	t.Parallel()
	server := testbed.SharedSQLServer(t)
	var names []string
	dbs := []*testbed.SQLServerDatabase{server.NewDatabase(t), server.NewDatabase(t), server.NewDatabase(t)}
	config := dbs[0].ConnectorConfig(t, testbed.SharedKafka(t))
	for i, db := range dbs {
		db.Exec(t, "CREATE TABLE item (a int PRIMARY KEY); INSERT INTO item VALUES (@p1)", i)
		db.Capture(t, "dbo.item")
		if names = append(names, db.Name); i > 0 {
			db.AddReader(t, config["database.user"])
		}
	}
	p := properties(t)
	first, _ := startWorker(t, p), startWorker(t, p)
	r := newRig(t, first, config, "", "tasks.max=2", "database.names="+strings.Join(names, ","))
	r.command("dbo.item").Succeeds(t)
	r.command(names[1] + ".dbo.item").Succeeds(t)
	for i, name := range names {
		r.stem = r.Name + "." + name + ".dbo."
		r.awaitStory("item", []string{fmt.Sprint("r ", i), "r 1"}[:1+i%2]...)
	}
}
