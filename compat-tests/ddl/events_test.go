package ddl

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func installTrigger(r *run) {
	script, err := os.ReadFile("../../connectors/postgres/ddl-trigger.sql")
	testbed.Must(r.T, err)
	r.exec(string(script))
}

// everyKind takes a table through every kind of change. exact is set if the events must have their statements.
func everyKind(r *run, server string, exact bool) {
	onMySQL := server == "mysql" || server == "mariadb"
	step := func(postgres, mysql string, want ...string) []event {
		r.Helper()
		statement := postgres
		if onMySQL && mysql != "" {
			statement = mysql
		}
		events := r.step(statement, want...)
		for _, e := range events {
			told := e.Origin == "log" && len(e.Statements) == 1 && strings.Contains(e.Statements[0], strings.Fields(statement)[0])
			if told != (exact && (onMySQL || e.Type != "truncate")) {
				r.Errorf("%s comes from the %s with %q", e, e.Origin, e.Statements)
			}
		}
		return events
	}
	if onMySQL { // where Debezium's key outlives its index
		r.Set("key.fallback=strict")
	}
	r.start("ddl.events.announce=create")
	r.expect("create item(id,name) key(id)")
	r.exec("INSERT INTO item VALUES (2, 'b')")
	added := step("ALTER TABLE item ADD COLUMN price decimal(8,2) NOT NULL DEFAULT 1.5", "", "alter item(id,name,price) key(id): add_column price")[0]
	if c := added.After.Columns[2]; !strings.HasSuffix(c.Type, "(8,2)") || c.Nullable || !strings.Contains(c.Default, "1.5") || len(added.Before.Columns) != 2 || added.After.Topic != r.db.Topic("item") {
		r.Errorf("the added column is %+v in %+v", c, added.After)
	}
	r.exec("INSERT INTO item VALUES (3, 'c', 2)", "CREATE INDEX by_name ON item (name)", "CREATE UNIQUE INDEX by_both ON item (id, name)")
	step("ALTER TABLE item RENAME COLUMN name TO title", "", "alter item(id,title,price) key(id): rename_column name>title")
	step("ALTER TABLE item ALTER title TYPE varchar(40)", "ALTER TABLE item MODIFY title varchar(40) NOT NULL", "alter item(id,title,price) key(id): modify_column title")
	step("ALTER TABLE item DROP COLUMN price", "", "alter item(id,title) key(id): drop_column price")
	r.exec("INSERT INTO item VALUES (4, 'd')")
	step("ALTER TABLE item DROP CONSTRAINT item_pkey, ADD PRIMARY KEY (title)", "ALTER TABLE item DROP PRIMARY KEY, ADD PRIMARY KEY (title)", "alter item(id,title) key(title): change_key")
	step("TRUNCATE item", "", "truncate item(id,title) key(title)")
	step("ALTER TABLE item RENAME TO article", "", "rename item>article(id,title) key(title)")
	step("CREATE TABLE bare (n int NOT NULL)", "", "create bare(n) key()")
	step("CREATE UNIQUE INDEX by_n ON bare (n)", "", "alter bare(n) key(n): change_key")
	step("DROP INDEX by_n", "DROP INDEX by_n ON bare", "alter bare(n) key(): change_key")
	step("DROP TABLE article", "", "drop article(id,title) key(title)")
	checkRows(r.T, r.events(), r.rows("item", 4))
}

var firstItem = []string{"CREATE TABLE item (id int PRIMARY KEY, name varchar(20) NOT NULL)", "INSERT INTO item VALUES (1, 'a')"}

func TestPostgresTellsEveryKindOfChangeWithoutSuperuser(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker, firstItem...)
	r.exec("CREATE ROLE "+r.db.Name+" LOGIN REPLICATION", "GRANT SELECT ON item TO "+r.db.Name, "CREATE PUBLICATION dbz_publication FOR ALL TABLES")
	r.Set("database.user=" + r.db.Name)
	everyKind(r, "postgres", false)
}

func TestPostgresTellsTheStatementsWithItsTrigger(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker, firstItem...)
	installTrigger(r)
	everyKind(r, "postgres", true)
	r.exec("SELECT pg_logical_emit_message(true, 'spoor.ddl', 'no JSON')", "CREATE TEMPORARY TABLE scratch (n int)", "BEGIN", "CREATE TABLE undone (n int)", "ROLLBACK")
	if long := r.step("CREATE TABLE wordy (n int) /*"+strings.Repeat("x", 64<<10)+"*/", "create wordy(n) key()"); long[0].Statements != nil {
		t.Errorf("a statement above 64 KB is published")
	}
	if slices.Contains(kafka.Topics(t), r.db.Name+".message") {
		t.Errorf("the trigger's messages are published")
	}
}

func TestMySQLTellsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	everyKind(newRun(t, "mysql", worker, firstItem...), "mysql", true)
}

func TestSQLServerTellsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	r := newRun(t, "sqlserver", worker, firstItem...)
	r.start("ddl.events.announce=recreate")
	r.expect("drop item(id,name) key(id)", "create item(id,name) key(id)")
	r.exec("INSERT INTO item VALUES (2, 'b')")
	added := r.step("ALTER TABLE item ADD price decimal(8,2)", "alter item(id,name,price) key(id): add_column price")[0]
	if added.Origin != "log" || len(added.Statements) != 1 || !strings.Contains(added.Statements[0], "ADD price") || added.After.Columns[2].Type != "decimal(8,2)" {
		t.Errorf("the event is %#v", added)
	}
	r.exec("INSERT INTO item VALUES (3, 'c', 1)", "CREATE INDEX by_name ON item (name)")
	if rows := r.rows("item", 3); rows[1].Source.String() >= added.Source.String() || rows[2].Source.String() < added.Source.String() {
		t.Errorf("the event at %v is not between the last two of %v", added.Source, rows)
	}
	r.step("ALTER TABLE item ALTER COLUMN name varchar(40) NOT NULL", "alter item(id,name,price) key(id): modify_column name")
	r.step("CREATE TABLE bare (n int NOT NULL)", "create bare(n) key()")
	r.step("CREATE UNIQUE INDEX by_n ON bare (n)", "alter bare(n) key(n): change_key")
	r.stop()
	r.exec("ALTER TABLE item DROP COLUMN price", "DROP TABLE bare")
	r.db.AwaitStopped(t)
	r.Resume()
	r.expect("drop bare(n) key(n)", "alter item(id,name) key(id): drop_column price")
}

func TestPostgresPlacesTheChangesOfABacklogAmongItsRows(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker, firstItem...)
	r.start("ddl.events.announce=create")
	r.expect("create item(id,name) key(id)")
	r.stop()
	r.exec("INSERT INTO item VALUES (2, 'b')",
		"ALTER TABLE item RENAME name TO title", "INSERT INTO item VALUES (3, 'c')",
		"ALTER TABLE item RENAME title TO label", "ALTER TABLE item ADD brief text", "INSERT INTO item VALUES (4, 'd', 'x')",
		"ALTER TABLE item DROP brief", "ALTER TABLE item RENAME TO old_item", "CREATE TABLE item (code int PRIMARY KEY)", "INSERT INTO item VALUES (5)")
	r.Resume()
	r.expect("alter item(id,title) key(id): rename_column name>title", "alter item(id,label,brief) key(id): rename_column title>label; add_column brief",
		"rename item>old_item(id,label,brief) key(id)", "create item(code) key(code)", "alter old_item(id,label) key(id): drop_column brief")
	checkRows(t, r.events(), r.rows("item", 5))
}

func TestAReloadAnnouncesItselfAfterTheChangesThatItsRowsShow(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker, firstItem...)
	r.start("ddl.events.announce=create", "ddl.events.poll.interval.ms=3600000")
	r.expect("create item(id,name) key(id)")
	r.exec("INSERT INTO item VALUES (2, 'b')")
	r.rows("item", 2)
	r.exec("ALTER TABLE item ADD n int DEFAULT 7")
	reload(r, "incremental", "alter item(id,name,n) key(id): add_column n", "create item(id,name,n) key(id)")
	r.rows("item", 4)
	reload(r, "blocking", "create item(id,name,n) key(id)")
	checkRows(t, r.events(), r.rows("item", 6))
}

func reload(r *run, how string, want ...string) {
	r.Helper()
	r.Worker.Do(r.T, http.MethodPost, r.Path("/reloads"), map[string]any{"tables": []string{r.db.Schema + ".item"}, "blocking": how == "blocking"})
	if events := r.expect(want...); events[len(events)-1].Origin != "reload" {
		r.Errorf("the announcement comes from the %s", events[len(events)-1].Origin)
	}
}

func TestRulesAndPatternsApplyAndTheTopicIsNeverCompacted(t *testing.T) {
	t.Parallel()
	r := newRun(t, "postgres", worker, "CREATE TABLE item (id int PRIMARY KEY, name text, secret text)", "CREATE TABLE empty (id int PRIMARY KEY)",
		"CREATE TABLE quiet (id int PRIMARY KEY)", "CREATE TABLE other (id int PRIMARY KEY)")
	r.start("envelope.dialect", "ddl.events.tables=public.item,public.empty,public.quiet", "ddl.events.announce=truncate", "ddl.events.announce.create=.*empty", "ddl.events.announce.none=.*quiet",
		"rules.a.tables=public.item", "rules.a.rename.table=product", "rules.a.rename.column.name=title", "rules.a.columns.exclude=secret.*",
		"topic.creation.default.partitions=3", "topic.creation.default.replication.factor=1", "topic.creation.default.cleanup.policy=compact")
	r.expect("create empty(id) key(id)", "truncate product(id,title) key(id)")
	r.exec("ALTER TABLE item ADD secret2 text", "ALTER TABLE other ADD n int")
	if e := r.step("ALTER TABLE item ADD n int", "alter product(id,title,n) key(id): add_column n")[0]; e.Source.Table != "item" || e.After.Topic != r.db.Topic("product") {
		t.Errorf("the event is of %s, for %s", e.Source.Table, e.After.Topic)
	}
	topic := r.db.Name + ".ddl"
	details, err := kafka.Admin(t).ListTopics(t.Context(), topic)
	testbed.Must(t, err)
	if configs := configsOf(t, topic); len(details[topic].Partitions) != 1 || configs["cleanup.policy"] != "delete" || configs["retention.ms"] != "-1" {
		t.Errorf("the topic has %d partitions, and %v", len(details[topic].Partitions), configs)
	}
	r.stop()
	r.Resume("ddl.events.tables=public.item,public.other")
	r.expect("create other(id,n) key(id)")
	r.exec("TRUNCATE quiet", "DROP TABLE empty")
	r.step("DROP TABLE other", "drop other(id,n) key(id)")
	r.stop()
	kafka.CreateTopic(t, r.db.Name+".compacted", 1, "cleanup.policy=compact")
	r.Resume("ddl.events.topic=" + r.db.Name + ".compacted")
	r.Fails("ddl.events.topic", "is compacted")
}

func configsOf(t *testing.T, topic string) map[string]string {
	described, err := kafka.Admin(t).DescribeTopicConfigs(t.Context(), topic)
	testbed.Must(t, err)
	configs := map[string]string{}
	for _, c := range described[0].Configs {
		configs[c.Key] = c.MaybeValue()
	}
	return configs
}
