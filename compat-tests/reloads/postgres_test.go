package reloads

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func postgresRig(t *testing.T, db *testbed.Database, settings ...string) *rig {
	t.Helper()
	return newRig(t, sharedWorker(t), db.ConnectorConfig(), "public", settings...)
}

func newPostgres(t *testing.T, sql string) *testbed.Database {
	t.Parallel()
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, sql)
	return db
}

// A gate holds each query for a chunk, after that has taken its view, until it is opened.
type gate struct {
	t    *testing.T
	db   *testbed.Database
	open func()
}

const throughGate = `"where": "gate()"`

func closeGate(t *testing.T, db *testbed.Database) gate {
	db.Exec(t, `CREATE FUNCTION gate() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
		IF current_query() LIKE '%ORDER BY%' AND current_query() NOT LIKE '%DESC%' THEN PERFORM pg_advisory_xact_lock_shared(7); END IF;
		RETURN true; END $$`)
	keeper := db.Connect(t)
	run := func(sql string) {
		if _, err := keeper.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	run("SELECT pg_advisory_lock(7)")
	return gate{t, db, func() { run("SELECT pg_advisory_unlock(7)") }}
}

func (g gate) awaitReader() {
	g.db.Await(g.t, "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
}

func TestTheCommandNeedsOnlyTheRightToRead(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE heap (n int); CREATE TABLE unpublished (id int PRIMARY KEY); CREATE TABLE secret (id int PRIMARY KEY);
		INSERT INTO item SELECT generate_series(1, 2500); INSERT INTO heap VALUES (1), (1); INSERT INTO unpublished VALUES (1);
		CREATE PUBLICATION dbz_publication FOR TABLE item, heap, secret`)
	db.Exec(t, fmt.Sprintf(`CREATE ROLE %s LOGIN REPLICATION; GRANT SELECT ON item, heap, unpublished TO %[1]s; ALTER ROLE %[1]s SET default_transaction_read_only = on`, db.Name))
	r := postgresRig(t, db, "database.user="+db.Name)

	r.mentions(r.command("public.item").Succeeds(t), "public.item: completed, 2,500 rows")
	r.mentions(r.command("public.i.*", "--where", "id <= 7 -- the first", "--json").Succeeds(t), `"state":"COMPLETED","rows":7,"estimated_rows":7`)
	r.mentions(r.command("public.heap", "--blocking").Succeeds(t), "public.heap: completed, 2 rows")

	const cure = `ALTER PUBLICATION "dbz_publication" ADD TABLE ONLY "public"."unpublished"`
	for body, want := range map[string]string{
		`{"tables": ["public.item", "public.unpublished"]}`: strings.ReplaceAll(cure, `"`, `\"`),
		`{"tables": ["public.item", "item"]}`:               "captures no table item",
		`{"tables": ["public.heap"]}`:                       "message.key.columns",
		`{"tables": ["public.secret"]}`:                     "GRANT SELECT",
		`{"tables": ["public.item"], "where": "nope = 1"}`:  "does not exist",
		`{"tables": ["public.item"], "wehre": "id = 1"}`:    "wehre",
		`{"tables": []}`:                                    "Name the tables",
		`{"tables": ["("]}`:                                 "captures no table",
	} {
		if reply := r.Worker.CallSettled(t, http.MethodPost, r.Path("/reloads"), body); reply.Status != http.StatusBadRequest || !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s gives %s, want 400 with %q", body, reply, want)
		}
	}
	if n := len(r.events("item")); n != 2507 {
		t.Errorf("the topic has %d rows, want 2507", n)
	}
	// All at one place in the log, if the server has been idle.
	tail := testbed.Launch(t, nil, testbed.SpoorBinary(t), "tail", r.Name, "--from-beginning", "--to-end", "--json", "--bootstrap-server", testbed.SharedKafka(t).BootstrapServers())
	if n := strings.Count(tail.Succeeds(t), `"snapshot":"incremental"`); n != 2507 {
		t.Errorf("the trail has %d rows, want 2507", n)
	}

	// What a transaction wrote before the cure is in neither the stream nor a read that it outlasts.
	writer := db.Connect(t)
	if _, err := writer.Exec(t.Context(), "BEGIN; INSERT INTO unpublished VALUES (2)"); err != nil {
		t.Fatal(err)
	}
	db.Exec(t, cure)
	r.start(`"tables": ["public.unpublished"]`)
	r.awaitWaiting("must end first")
	if _, err := writer.Exec(t.Context(), "COMMIT"); err != nil {
		t.Fatal(err)
	}
	if last := r.awaitState("COMPLETED"); last.Rows != 2 {
		t.Errorf("the reload is %+v, want 2 rows", last)
	}
}

func TestARowIsPublishedAsTheStreamHasIt(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE doc (a int PRIMARY KEY, b int, c text); ALTER TABLE doc ALTER c SET STORAGE EXTERNAL;
		INSERT INTO doc SELECT i, 0, repeat(chr(96 + i), 9000) FROM generate_series(1, 7) i`)
	r, g := postgresRig(t, db, "incremental.snapshot.chunk.size=5"), closeGate(t, db)
	r.start(`"tables": ["public.doc"], ` + throughGate)
	g.awaitReader()
	db.Exec(t, `UPDATE doc SET b = 1 WHERE a = 1; -- its large value is only in the read
		DELETE FROM doc WHERE a = 2;
		UPDATE doc SET a = 2 WHERE a = 3; -- onto a key that was read with another large value
		UPDATE doc SET c = repeat('z', 9000) WHERE a = 4; UPDATE doc SET b = 2 WHERE a = 4;
		UPDATE doc SET a = 0 WHERE a = 6 -- from ahead of the scan to behind it`)
	streamed := []string{"u 1 1 ?", "d", "d", "c 2 0 ?", "u 4 0 zzz", "u 4 2 ?", "d", "c 0 0 ?"}
	r.awaitStory("doc", streamed...)
	g.open()
	r.awaitState("COMPLETED")
	r.awaitStory("doc", append(streamed, "r 1 1 aaa", "r 4 2 zzz", "r 5 0 eee", "r 2 0 ccc", "r 0 0 fff", "r 7 0 ggg")...)
}

func TestRowsThatShareAKeyAreAllPublished(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE line (a int PRIMARY KEY, b int NOT NULL, c int); ALTER TABLE line REPLICA IDENTITY FULL;
		INSERT INTO line SELECT i, 7, 0 FROM generate_series(1, 4) i`)
	r, g := postgresRig(t, db, "message.key.columns=public.line:b"), closeGate(t, db)
	r.start(`"tables": ["public.line"], ` + throughGate)
	g.awaitReader()
	db.Exec(t, "UPDATE line SET c = 1 WHERE a = 2; DELETE FROM line WHERE a = 3")
	r.awaitStory("line", "u 2 7 1", "d")
	g.open()
	r.awaitState("COMPLETED")
	r.awaitStory("line", "u 2 7 1", "d", "r 1 7 0", "r 2 7 1", "r 4 7 0")
}

func TestARuleThatFailsOnAnOldRowFailsOnlyTheReload(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY, b text); INSERT INTO item VALUES (1, 'x')`)
	r := postgresRig(t, db, "rules.r.tables=public.item", "rules.r.where=int(b) > 0")
	r.mentions(r.command("public.item").Fails(t), "public.item: failed", "rules.r.where")
	r.mentions(r.command("public.item", "--blocking").Fails(t), "public.item: failed", "rules.r.where")
	db.Exec(t, "INSERT INTO item VALUES (2, '5')")
	r.awaitStory("item", "c 2 5")
}

func TestNoRowOutlivesATruncationOrLacksANewColumn(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY); INSERT INTO item VALUES (1), (2), (3)`)
	r, g := postgresRig(t, db, "incremental.snapshot.chunk.size=2", "skipped.operations=none"), closeGate(t, db)
	r.start(`"tables": ["public.item"], ` + throughGate)
	g.awaitReader()
	// It waits for the chunk's lock, and so falls between the read and its rows or right after them.
	changer, done := db.Connect(t), make(chan error)
	go func() {
		_, err := changer.Exec(t.Context(), "TRUNCATE item; ALTER TABLE item ADD b int; INSERT INTO item VALUES (3, 9)")
		done <- err
	}()
	db.Await(t, "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'")
	g.open()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	r.awaitState("COMPLETED")
	if _, after, _ := strings.Cut(strings.Join(r.story("item"), ","), "t,"); after != "c 3 9,r 3 9" {
		t.Errorf("the topic has %q", r.story("item"))
	}
}

func TestATableThatIsAlteredBeforeItsTurnHasItsNewColumns(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY); CREATE TABLE line (a int PRIMARY KEY, b int); INSERT INTO item VALUES (1); INSERT INTO line VALUES (1, 2)`)
	r, g := postgresRig(t, db), closeGate(t, db)
	r.start(`"tables": ["public.item", "public.line"], "blocking": true, "where": "gate() -- as if it had ORDER BY"`)
	g.awaitReader()
	db.Exec(t, "ALTER TABLE line RENAME b TO c; ALTER TABLE line ADD d int DEFAULT 3")
	g.open()
	r.awaitStory("line", "r 1 2 3")
}

func TestAReloadFollowsThePublicationsListOfColumns(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY, b int); INSERT INTO item VALUES (1, 7), (2, 8); CREATE PUBLICATION dbz_publication FOR TABLE item (a)`)
	r, g := postgresRig(t, db, "incremental.snapshot.chunk.size=1"), closeGate(t, db)
	r.start(`"tables": ["public.item"], ` + throughGate)
	g.awaitReader()
	db.Exec(t, "ALTER PUBLICATION dbz_publication SET TABLE item (a, b)")
	g.open()
	r.awaitStory("item", "r 1", "r 2 8")
}

func TestACommitThatIsLoggedAndHiddenIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t, testbed.PostgresOptions{Settings: map[string]string{"synchronous_standby_names": "nobody", "synchronous_commit": "local"}})
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (a int PRIMARY KEY, b text); INSERT INTO item VALUES (1, 'old')")
	r := postgresRig(t, db)
	var story []string
	for _, value := range []string{"new", "end"} {
		writer, done := db.Connect(t), make(chan error)
		go func() {
			_, err := writer.Exec(t.Context(), "SET synchronous_commit = on; UPDATE item SET b = '"+value+"'")
			done <- err
		}()
		story = append(story, "u 1 "+value)
		r.awaitStory("item", story...)
		why := "synchronous standby"
		if value == "end" { // and by a task that has not seen it
			r.Stop()
			r.Resume()
			r.awaitStreaming()
			why = "must end first"
		}
		r.start(`"tables": ["public.item"]`)
		r.awaitWaiting(why)
		db.Exec(t, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
		<-done
		r.awaitState("COMPLETED")
		story = append(story, "r 1 "+value)
		r.awaitStory("item", story...)
	}
}

func TestAPausedReloadSurvivesARestartAndCanBeStopped(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY); CREATE TABLE line (a int PRIMARY KEY); INSERT INTO item VALUES (1), (2); INSERT INTO line VALUES (1)`)
	r, g := postgresRig(t, db), closeGate(t, db)
	r.start(`"tables": ["public.line", "public.item"], ` + throughGate)
	g.awaitReader()
	r.mentions(r.command("--pause").Succeeds(t), "public.item: paused")
	g.open()
	r.Stop()
	if reply := r.Worker.CallSettled(t, http.MethodGet, r.Path("/reloads"), nil); reply.Status != http.StatusConflict {
		t.Errorf("a stopped connector answers %s", reply)
	}
	r.Resume()
	r.awaitState("PAUSED")
	r.mentions(r.command("--stop", "public.line").Succeeds(t), "public.line: stopped", "public.item: paused")
	r.command("--resume").Succeeds(t)
	r.awaitState("COMPLETED")
	r.awaitStory("item", "r 1", "r 2")
	r.awaitStory("line")
}

func TestATableThatIsNewToTheListsIsLoaded(t *testing.T) {
	db := newPostgres(t, `CREATE TABLE item (a int PRIMARY KEY); CREATE TABLE line (a int PRIMARY KEY); INSERT INTO item VALUES (1); INSERT INTO line VALUES (2)`)
	r := postgresRig(t, db, "snapshot.mode=initial", "reload.new.tables=true", "table.include.list=public.item", "publication.autocreate.mode=filtered")
	r.Submit("table.include.list=public.item,public.line")
	r.awaitState("COMPLETED")
	r.Stop()
	r.Resume()
	db.Exec(t, "INSERT INTO line VALUES (3)")
	r.awaitStory("line", "r 2", "c 3")
	r.awaitStory("item", "r 1")
	if list, err := r.reloads(); len(list) != 1 {
		t.Errorf("the reloads are %v: %v", list, err)
	}
}
