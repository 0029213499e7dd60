package hazards

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	placeholder = "__debezium_unavailable_value"
	// incompressible is 100 kB of text that PostgreSQL must store out of line.
	incompressible = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 3125) i)"
)

func (r *rig) column(e event, name string) string {
	r.Helper()
	var row map[string]json.RawMessage
	r.Must(json.Unmarshal(e.After, &row))
	return string(row[name])
}

func TestP1UnchangedToastIsNeverNull(t *testing.T) {
	t.Parallel()
	const create = `CREATE EXTENSION hstore;
		CREATE TABLE item (id int PRIMARY KEY, n int, big text, list text[], pairs hstore, raw bytea);
		INSERT INTO item SELECT 1, 0, s, ARRAY[s], hstore('k', s), s::bytea FROM ` + incompressible + " x (s)"
	change := func(r *rig) (read event, changed []event) {
		r.sql("UPDATE item SET n = 1", "UPDATE item SET id = 2")
		r.awaitCount("item", 5)
		events := r.events("item")
		r.Same("the operations", "r u d  c", fmt.Sprint(events[0].Op, " ", events[1].Op, " ", events[2].Op, " ", events[3].Op, " ", events[4].Op))
		return events[0], []event{events[1], events[4]}
	}
	for mode, raw := range map[string]string{"bytes": base64.StdEncoding.EncodeToString([]byte(placeholder)), "hex": placeholder} {
		scenario(t, "placeholder in "+mode, func(r *rig) {
			r.sql(create)
			r.start("binary.handling.mode="+mode, "hstore.handling.mode=map")
			_, changed := change(r)
			for _, e := range changed {
				r.Same("big", `"`+placeholder+`"`, r.column(e, "big"))
				r.Same("list", `["`+placeholder+`"]`, r.column(e, "list"))
				r.Same("pairs", `{"`+placeholder+`":"`+placeholder+`"}`, r.column(e, "pairs"))
				r.Same("raw", `"`+raw+`"`, r.column(e, "raw"))
			}
		})
	}
	scenario(t, "the value under FULL", func(r *rig) {
		r.sql(create, "ALTER TABLE item REPLICA IDENTITY FULL")
		r.start()
		read, changed := change(r)
		for _, e := range changed {
			for _, name := range []string{"big", "list", "pairs", "raw"} {
				if got := r.column(e, name); got != r.column(read, name) || len(got) < 100_000 {
					r.Errorf("%s of the %s event is %.50s", name, e.Op, got)
				}
			}
		}
	})
	scenario(t, "FULL only on a partition's root", func(r *rig) {
		r.sql(`CREATE TABLE item (id int PRIMARY KEY, big text) PARTITION BY RANGE (id);
			CREATE TABLE leaf PARTITION OF item DEFAULT;
			ALTER TABLE item REPLICA IDENTITY FULL;
			INSERT INTO item VALUES (1, ` + incompressible + ")")
		r.start("publish.via.partition.root=true", "snapshot.mode=no_data")
		r.sql("UPDATE item SET id = 2")
		r.expect("item", `d {"id":1,"big":null}`, `tombstone {"id":1}`, `c {"id":2,"big":"`+placeholder+`"}`)
	})
}

func TestP2NoDeleteWithoutItsKey(t *testing.T) {
	t.Parallel()
	const create = "CREATE TABLE item (id int PRIMARY KEY, code text NOT NULL UNIQUE); INSERT INTO item VALUES (1, 'a')"
	stopsAtDelete := func(r *rig, column string) {
		r.Logs("WARN", "replica identity", "public.item", "column="+column)
		r.sql("DELETE FROM item")
		r.Fails("public.item", "replica identity", "REPLICA IDENTITY FULL")
		r.expect("item", `r {"id":1,"code":"a"}`)
	}
	scenario(t, "identity on another index", func(r *rig) {
		r.sql(create, "ALTER TABLE item REPLICA IDENTITY USING INDEX item_code_key")
		r.start()
		stopsAtDelete(r, "id")
		r.retry("message.key.columns=public.item:code")
		r.expect("item", `r {"id":1,"code":"a"}`, `d {"id":0,"code":"a"}`, `tombstone {"code":"a"}`)
	})
	scenario(t, "key outside the identity", func(r *rig) {
		r.sql(create)
		r.start("message.key.columns=public.item:code")
		stopsAtDelete(r, "code")
	})
	scenario(t, "warns at a start with no snapshot", func(r *rig) {
		r.sql(create)
		r.start("message.key.columns=public.item:code", "snapshot.mode=no_data")
		r.Logs("WARN", "replica identity", "column=code")
	})
	scenario(t, "identity changed while streaming", func(r *rig) {
		r.sql(create)
		r.start()
		r.sql("ALTER TABLE item REPLICA IDENTITY USING INDEX item_code_key", "DELETE FROM item")
		r.Fails("public.item", "replica identity")
		r.Logs("WARN", "replica identity", "column=id")
		r.expect("item", `r {"id":1,"code":"a"}`)
	})
	scenario(t, "FULL flags every column, and unsent ones are filled", func(r *rig) {
		const columns = " (id int PRIMARY KEY, code text NOT NULL, n int NOT NULL, at timestamp NOT NULL, note text)"
		const row = " VALUES (1, 'a', 5, '1970-01-01 00:00:01', 'x')"
		r.sql("CREATE TABLE whole"+columns, "CREATE TABLE item"+columns, "ALTER TABLE whole REPLICA IDENTITY FULL",
			"INSERT INTO whole"+row, "INSERT INTO item"+row)
		r.start("snapshot.mode=no_data")
		r.sql("DELETE FROM whole; DELETE FROM item")
		r.expect("whole", `d {"id":1,"code":"a","n":5,"at":1000000,"note":"x"}`, `tombstone {"id":1}`)
		r.expect("item", `d {"id":1,"code":"","n":0,"at":0,"note":null}`, `tombstone {"id":1}`)
	})
}

func TestP18OldRowsOutliveTheCatalog(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	for _, table := range []string{"narrowed", "tightened", "defaulted", "retyped", "rekeyed", "dropped"} {
		r.sql("CREATE TABLE " + table + " (id int PRIMARY KEY, c int)")
	}
	r.start()
	r.catchUp()
	r.stop()
	r.sql("INSERT INTO narrowed VALUES (1, 5)", "ALTER TABLE narrowed DROP COLUMN c", "INSERT INTO narrowed VALUES (2)",
		"INSERT INTO tightened VALUES (1, NULL)", "UPDATE tightened SET c = 5", "ALTER TABLE tightened ALTER c SET NOT NULL, ALTER c SET DEFAULT 7",
		"INSERT INTO defaulted VALUES (1, 5)", "ALTER TABLE defaulted ADD d int NOT NULL DEFAULT 7", "INSERT INTO defaulted VALUES (2, 6)",
		"INSERT INTO retyped VALUES (1, 5)", "ALTER TABLE retyped ALTER c TYPE text", "INSERT INTO retyped VALUES (2, 'six')",
		"INSERT INTO rekeyed VALUES (1, 5), (2, 6)", "DELETE FROM rekeyed WHERE id = 1",
		"ALTER TABLE rekeyed DROP CONSTRAINT rekeyed_pkey, ADD PRIMARY KEY (c)", "DELETE FROM rekeyed",
		"INSERT INTO dropped VALUES (1, 5)", "DELETE FROM dropped", "DROP TABLE dropped")
	r.Resume()
	r.expect("narrowed", `c {"id":1,"c":5}`, `c {"id":2}`)
	r.expect("tightened", `c {"id":1,"c":null}`, `u {"id":1,"c":5}`)
	r.expect("defaulted", `c {"id":1,"c":5}`, `c {"id":2,"c":6,"d":7}`)
	r.expect("retyped", `c {"id":1,"c":5}`, `c {"id":2,"c":"six"}`)
	r.expect("rekeyed", `c {"id":1,"c":5}`, `c {"id":2,"c":6}`, `d {"id":1,"c":0}`, `tombstone {"id":1}`, `d {"id":0,"c":6}`, `tombstone {"c":6}`)
	r.expect("dropped", `c {"id":1,"c":5}`, `d {"id":1,"c":null}`, `tombstone {"id":1}`)
}

func TestP19GeneratedColumnsAreInAllEventsOrNone(t *testing.T) {
	t.Parallel()
	const create = "CREATE TABLE item (id int PRIMARY KEY, n int, g int GENERATED ALWAYS AS (n * 2) STORED); INSERT INTO item VALUES (1, 1)"
	scenario(t, "not published", func(r *rig) {
		r.sql(create)
		r.start()
		r.Logs("WARN", "generated column", "public.item", "column=g")
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
	})
	scenario(t, "published where the server can", func(r *rig) {
		r.sql(create)
		want := []string{`r {"id":1,"n":1}`, `c {"id":2,"n":2}`}
		if r.db.Server.Version >= 18 {
			r.sql(createPublication + " WITH (publish_generated_columns = stored)")
			want = []string{`r {"id":1,"n":1,"g":2}`, `c {"id":2,"n":2,"g":4}`}
		}
		r.start()
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", want...)
	})
	for _, mode := range []string{"initial", "no_data"} {
		scenario(t, "refused as a key under "+mode, func(r *rig) {
			r.sql(create)
			r.Submit("message.key.columns=public.item:g", "snapshot.mode="+mode)
			r.Fails("key column g", "public.item", "generated")
			r.expect("item")
		})
	}
}

func TestP20TypesAreResolvedOnDemand(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(`CREATE SCHEMA other; CREATE TYPE e AS ENUM (); CREATE DOMAIN other.e AS int; CREATE DOMAIN tag AS e;
		CREATE TABLE item (id int PRIMARY KEY, label e, n other.e, tags tag[], list int[])`)
	r.start()
	r.sql("INSERT INTO item VALUES (1, NULL, 5, '{}', '{1,NULL}')")
	r.awaitCount("item", 1)
	r.sql("ALTER TYPE e ADD VALUE 'x'", "INSERT INTO item VALUES (2, 'x', 6, '{x}', NULL)", "INSERT INTO item VALUES (3, 'x', 7, NULL, '{{1},{2}}')")
	r.Fails("public.item", "column list", "dimension")
	r.expect("item", `c {"id":1,"label":null,"n":5,"tags":[],"list":[1,null]}`, `c {"id":2,"label":"x","n":6,"tags":["x"],"list":null}`)
}

func TestP21ExtremeValues(t *testing.T) {
	t.Parallel()
	const values = ", 'NaN', 'Infinity', 'infinity', '-infinity', 'infinity', '0044-03-15 BC', '0001-01-01')"
	const row = `,"nan":"NAN","f":"Infinity","late":9223372036825200000,"early":-9223372036832400000,"zoned":"infinity","bc":-735160,"first":-62135596800000000}`
	r := newRig(t, on{})
	r.sql("CREATE TABLE item (id int PRIMARY KEY, nan numeric(5,2), f float8, late timestamp(3), early timestamp(3), zoned timestamptz, bc date, first timestamp)",
		"INSERT INTO item VALUES (1"+values)
	r.Submit()
	r.Fails("public.item", "nan", "decimal.handling.mode")
	r.retry("decimal.handling.mode=string")
	r.awaitStreaming()
	r.sql("INSERT INTO item VALUES (2" + values)
	r.expect("item", `r {"id":1`+row, `c {"id":2`+row)
}

func TestP22OddIdentifiers(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(`CREATE TABLE "Größe.x" ("a" int PRIMARY KEY, "A" int, "q""r" int); INSERT INTO "Größe.x" VALUES (1, 2, 3);
		CREATE TABLE "Größe.xy" (id int PRIMARY KEY); INSERT INTO "Größe.xy" VALUES (1)`)
	r.start(`table.include.list=PUBLIC\.gRöße\.X`, "publication.autocreate.mode=filtered", `publication.name="Odd 'One"`)
	r.sql(`INSERT INTO "Größe.xy" VALUES (2)`, `UPDATE "Größe.x" SET "A" = 4`, `DELETE FROM "Größe.x"`)
	r.expect("Gr__e.x", `r {"a":1,"A":2,"q\"r":3}`, `u {"a":1,"A":4,"q\"r":3}`, `d {"a":1,"A":null,"q\"r":null}`, `tombstone {"a":1}`)
	r.expect("Gr__e.xy")
	r.Must(testbed.Mentions(string(r.kafka.Read(r, r.topic("Gr__e.x"))[1].Value), `"schema":"public","table":"Größe.x"`))
}

func TestK12NullStaysApartFromTheDefault(t *testing.T) {
	t.Parallel()
	const json = "value.converter=org.apache.kafka.connect.json.JsonConverter"
	const unwrap = "transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState"
	const keepNull = "value.converter.replace.null.with.default=false"
	for name, c := range map[string]struct {
		settings []string
		want     string
	}{
		"converter replaces":  {nil, `"n":7}`},
		"converter keeps":     {[]string{keepNull}, `"n":null}`},
		"transform replaces":  {[]string{keepNull, "transforms=unwrap", unwrap, "transforms.unwrap.delete.tombstone.handling.mode=rewrite"}, `"n":7,`},
		"both keep them null": {[]string{keepNull, "transforms=unwrap", unwrap, "transforms.unwrap.delete.tombstone.handling.mode=rewrite", "transforms.unwrap.replace.null.with.default=false"}, `"n":null,`},
	} {
		scenario(t, name, func(r *rig) {
			r.sql("CREATE TABLE item (id int PRIMARY KEY, n int DEFAULT 7); INSERT INTO item VALUES (1, NULL)")
			r.start(append(c.settings, json, "value.converter.schemas.enable=false")...)
			r.sql("INSERT INTO item VALUES (2, NULL)")
			for _, record := range r.kafka.AwaitRecords(r, r.topic("item"), 2) {
				if !strings.Contains(string(record.Value), c.want) {
					r.Errorf("no %s in %s", c.want, record.Value)
				}
			}
		})
	}
}
