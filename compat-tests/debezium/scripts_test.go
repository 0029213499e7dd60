//go:build large

package debezium

type list = []string

const (
	insertRow = "INSERT INTO item VALUES (1, 'plain')"
	plainRow  = `"after":{"id":1,"note":"plain"}`
	hashNote  = "column.mask.hash.SHA-256.with.salt.salt=public.item.note"
)

var scripts = []script{
	{
		name: "spoors-settings", before: list{createItem, insertRow},
		settings: list{"rules.a.tables=public.item", "rules.a.exclude=true", "processor=row", "envelope.dialect=ordered", "rest.proxy.url=http://127.0.0.1:1", "trail.mode=required"},
		has:      list{plainRow, `"txId"`},
	},
	{name: "old-names", before: list{createItem, insertRow}, settings: list{"table.whitelist=public.mark"}, has: list{plainRow}},
	{name: "old-mode", settings: list{"snapshot.mode=never"}, refused: "snapshot.mode"},
	{name: "acks", before: list{createItem, insertRow}, settings: list{"producer.override.acks=1"}, has: list{plainRow}},
	{
		name: "slot-ahead", before: list{createItem},
		stopped: list{"INSERT INTO item VALUES (2, 'missed')", "SELECT pg_replication_slot_advance('shop', pg_current_wal_lsn())"},
		after:   list{insertRow}, has: list{plainRow}, lacks: list{"missed"},
	},
	{
		name: "row-security",
		before: list{
			createItem, insertRow, "INSERT INTO item VALUES (2, 'hidden')", "CREATE PUBLICATION dbz_publication FOR ALL TABLES",
			"CREATE ROLE shop LOGIN REPLICATION", "GRANT SELECT ON item, mark TO shop",
			"ALTER TABLE item ENABLE ROW LEVEL SECURITY", "CREATE POLICY first ON item USING (id = 1)",
		},
		settings: list{"database.user=shop"}, has: list{plainRow}, lacks: list{"hidden"},
	},
	{
		name:   "row-filter",
		before: list{createItem, insertRow, "CREATE PUBLICATION dbz_publication FOR TABLE mark, item WHERE (id > 10)"},
		after:  list{"INSERT INTO item VALUES (2, 'filtered')"}, has: list{plainRow}, lacks: list{"filtered"},
	},
	{
		name:   "inherited",
		before: list{createItem, "CREATE TABLE child (PRIMARY KEY (id)) INHERITS (item)", "INSERT INTO child VALUES (1, 'plain')"},
		after:  list{"UPDATE child SET note = 'changed'"}, has: list{plainRow}, lacks: list{"changed"},
	},
	{
		name: "key-not-logged", before: list{createItem, insertRow}, settings: list{"message.key.columns=public.item:note"},
		after: list{"DELETE FROM item"}, has: list{`{"note":"plain"} {`, `{"note":null} {`},
	},
	{
		name:   "unknown-key-type",
		before: list{"CREATE TABLE item (id int, at pg_lsn, PRIMARY KEY (id, at))", "INSERT INTO item VALUES (1, '0/1')"},
		has:    list{`{"id":1} {`},
	},
	{
		name:   "nullable-key",
		before: list{"CREATE TABLE item (id int, note text UNIQUE)", "INSERT INTO item VALUES (1, NULL), (2, NULL)"},
		has:    list{`{"note":null} {"before":null,"after":{"id":1,`, `{"note":null} {"before":null,"after":{"id":2,`},
	},
	{
		name: "later-not-null", before: list{createItem},
		stopped: list{"INSERT INTO item VALUES (1, NULL)", "UPDATE item SET note = 'set'", "ALTER TABLE item ALTER note SET NOT NULL"},
		has:     list{`"after":{"id":1,"note":""}`},
	},
	{
		name: "letter-case", before: list{`CREATE TABLE item (id int PRIMARY KEY, a int, "A" int)`, "INSERT INTO item VALUES (1, 2, 3)"},
		fails: "differ only by case",
	},
	{
		name: "hash-and-type", before: list{createItem, insertRow},
		settings: list{hashNote, "column.propagate.source.type=public.item.note"}, has: list{plainRow},
	},
	{
		name: "mask-and-cut", before: list{createItem, insertRow},
		settings: list{"column.mask.with.3.chars=public.item.note", "column.truncate.to.20.chars=public.item.note"}, has: list{plainRow},
	},
	{
		name: "cut-placeholder",
		before: list{
			"CREATE TABLE item (id int PRIMARY KEY, n int, note text)", "ALTER TABLE item ALTER note SET STORAGE EXTERNAL",
			"INSERT INTO item VALUES (1, 1, repeat('x', 10000))",
		},
		settings: list{"column.truncate.to.5.chars=public.item.note"},
		after:    list{"UPDATE item SET n = 2"}, has: list{`"n":2,"note":"__deb"`},
	},

	{name: "no-history", server: "mysql", settings: list{"schema.history.internal.kafka.topic"}, fails: "Error configuring an instance of KafkaSchemaHistory"},
	{name: "empty-history", server: "mysql", resumed: list{"schema.history.internal.kafka.topic=empty.shop"}, fails: "history topic"},
	{name: "old-mysql-mode", server: "mysql", settings: list{"snapshot.mode=schema_only"}, refused: "snapshot.mode"},
	{
		name: "statement-format", server: "mysql", before: list{createItem, insertRow},
		after: list{"SET binlog_format = STATEMENT", "UPDATE item SET note = 'missed'", "SET binlog_format = ROW"},
		has:   list{plainRow}, lacks: list{"missed"},
	},
	{
		name: "create-like", server: "mysql", before: list{createItem, "CREATE TABLE other (id int PRIMARY KEY, title text)"},
		after: list{"CREATE TABLE IF NOT EXISTS item LIKE other", insertRow}, has: list{`"after":{"id":1,"title":"plain"}`},
	},
}
