package hazards

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestOldSpellingsWorkWithAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(`CREATE TABLE item (id int PRIMARY KEY, "a b" int, secret text, big text); CREATE TABLE other (id int PRIMARY KEY)`,
		"INSERT INTO item VALUES (1, 1, 'x', "+incompressible+")")
	r.start("topic.prefix", "database.server.name="+r.name, "table.whitelist=public.item", "column.blacklist=public.item.secret",
		"snapshot.mode=schema_only", "sanitize.field.names=true", "toasted.value.placeholder=same", "truncate.handling.mode=include",
		"driver.ApplicationName=elder", "tombstones.on.delet=false")
	r.sql("INSERT INTO other VALUES (1)", `UPDATE item SET "a b" = 2`, "TRUNCATE item")
	r.expect("item", `u {"id":1,"a_b":2,"big":"same"}`, "t null")
	r.expect("other")
	r.holds("SELECT application_name = 'elder'" + theSender)
	for old, current := range map[string]string{
		"database.server.name": "topic.prefix", "table.whitelist": "table.include.list", "column.blacklist": "column.exclude.list",
		"schema_only": "no_data", "sanitize.field.names": "field.name.adjustment.mode", "toasted.value.placeholder": "unavailable.value.placeholder",
		"truncate.handling.mode": "skipped.operations", "driver.ApplicationName": "database.ApplicationName",
	} {
		r.Logs("WARN", old, current)
	}
	r.Logs("WARN", "Unknown setting", "tombstones.on.delet", "nearest", "tombstones.on.delete")
}

func TestSlotSettings(t *testing.T) {
	t.Parallel()
	scenario(t, "slot.drop.on.stop", func(r *rig) {
		l := r.throughLink()
		r.sql(createItem)
		r.start("slot.drop.on.stop=true")
		r.catchUp()
		l.Cut() // is no stop
		r.sql("INSERT INTO item VALUES (1, 1)")
		r.expect("item", `c {"id":1,"n":1}`)
		r.stop()
		r.db.Await(r, "NOT EXISTS (SELECT"+theSlot+")")
	})
	for _, setting := range []string{"lsn.flush.mode=manual", "flush.lsn.source=false"} {
		scenario(t, setting, func(r *rig) {
			r.sql(createItem)
			r.start(setting, "status.update.interval.ms=50")
			first := r.confirmed()
			r.sql("INSERT INTO item VALUES (1, 1)")
			r.catchUp()
			r.awaitReports(2)
			r.retry()
			r.sql("INSERT INTO item VALUES (2, 2)")
			r.expect("item", `c {"id":1,"n":1}`, `c {"id":2,"n":2}`)
			r.Same("the slot's position", first, r.confirmed())
		})
	}
	scenario(t, "xmin.fetch.interval.ms", func(r *rig) {
		r.sql(createItem)
		r.start("xmin.fetch.interval.ms=1")
		least := testbed.Query[int64](r, r.db, "SELECT catalog_xmin::text::bigint"+theSlot)
		r.sql("INSERT INTO item VALUES (1, 1)")
		if xmin := r.expect("item", `c {"id":1,"n":1}`)[0].Source.Xmin; xmin == nil || *xmin < least {
			r.Errorf("source.xmin is %v, want at least %d", xmin, least)
		}
	})
	scenario(t, "slot.stream.params", func(r *rig) {
		r.sql(createItem)
		r.Submit("slot.stream.params=origin=none")
		if r.db.Server.Version < 16 {
			r.Fails("unrecognized pgoutput option: origin")
			return
		}
		r.awaitStreaming()
		r.sql("SELECT pg_replication_origin_create(current_database())")
		replica := r.session()
		replica("SELECT pg_replication_origin_session_setup(current_database())")
		replica("INSERT INTO item VALUES (1, 1)")
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", `c {"id":2,"n":2}`)
	})
}

func TestConnectionSettings(t *testing.T) {
	t.Parallel()
	scenario(t, "statements and options reach the session", func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, note text, day date); INSERT INTO item VALUES (1, '', '1970-01-02')")
		r.start("database.initial.statements=SET my.first = 'a;;b'; SET DateStyle = 'German'", "database.options=-c my.second=c", "database.tcpKeepAlive=false",
			"snapshot.select.statement.overrides=public.item",
			"snapshot.select.statement.overrides.public.item=SELECT id, current_setting('my.first') || current_setting('my.second') AS note, day FROM item")
		r.expect("item", `r {"id":1,"note":"a;bc","day":1}`)
	})
	for _, limits := range [][]string{{"database.connectTimeout=1"}, {"connection.validation.timeout.ms=200", "database.connectTimeout=0"}} {
		scenario(t, limits[0], func(r *rig) {
			r.throughLink().StallAfter(0)
			r.Set(limits...)
			r.Refused("Error while validating", "timeout")
		})
	}
	scenario(t, "errors.max.retries", func(r *rig) {
		l := r.throughLink()
		r.sql(createItem)
		r.start("errors.max.retries=2")
		l.Close()
		r.Fails("gave up after 2 retries", "connection refused")
	})
}

func TestGuardrail(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(createItem, createWide)
	r.Submit("guardrail.collections.max=1", "guardrail.collections.limit.action=fail")
	r.Fails("2 tables", "guardrail.collections.max")
	r.holds(noPublication)
	r.retry("guardrail.collections.limit.action")
	r.Logs("WARN", "2 tables", "guardrail.collections.max")
	r.awaitStreaming()
}

func TestProcessingFailureModes(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"warn", "skip"} {
		scenario(t, mode, func(r *rig) {
			r.sql("CREATE TABLE item (id int PRIMARY KEY, price numeric(5,2)); INSERT INTO item VALUES (1, 'NaN'), (2, NULL)")
			r.start("event.processing.failure.handling.mode=" + mode)
			r.sql("INSERT INTO item VALUES (3, 'NaN'), (4, NULL)")
			r.expect("item", `r {"id":2,"price":null}`, `c {"id":4,"price":null}`)
			warnings := 0
			for _, line := range r.LogLines() {
				if testbed.Mentions(line, "left out", "public.item", "price") == nil {
					warnings++
				}
			}
			r.Same("the number of warnings", map[string]int{"warn": 2}[mode], warnings)
		})
	}
}

func TestSnapshotSettings(t *testing.T) {
	t.Parallel()
	const configured = "snapshot.mode.configuration.based."
	scenario(t, "delays", func(r *rig) {
		const delay = 3 * time.Second
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		began := time.Now()
		r.start("snapshot.delay.ms=3000", "streaming.delay.ms=3000", "snapshot.locking.mode=shared")
		streaming := time.Now()
		var read struct {
			Millis int64 `json:"ts_ms"`
		}
		r.Must(json.Unmarshal(r.kafka.AwaitRecords(r, r.topic("item"), 1)[0].Value, &read))
		if at := time.UnixMilli(read.Millis); at.Sub(began) < delay || streaming.Sub(at) < delay {
			r.Errorf("the snapshot came after %v, and the stream %v later", at.Sub(began), streaming.Sub(at))
		}
	})
	scenario(t, "configuration_based", func(r *rig) {
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		r.Submit("snapshot.mode=configuration_based", configured+"snapshot.data=true")
		r.expect("item", `r {"id":1,"n":1}`)
		r.holds(noPublication + " AND NOT EXISTS (SELECT" + theSlot + ")")
		r.stop()
		r.Worker.Do(r, http.MethodDelete, r.Path("/offsets"), nil)
		r.retry(configured+"snapshot.data=false", configured+"start.stream=true")
		r.awaitStreaming()
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.catchUp()
		r.stop()
		r.sql(dropSlot)
		r.retry()
		r.Fails("changes would be missed")
		r.retry(configured + "snapshot.on.data.error=true")
		r.awaitStreaming()
		r.sql("INSERT INTO item VALUES (3, 3)")
		r.catchUp()
		r.foldsToTable("item")
	})
	scenario(t, "table.ignore.builtin", func(r *rig) {
		r.sql("CREATE TABLE spatial_ref_sys (id int PRIMARY KEY); INSERT INTO spatial_ref_sys VALUES (1)")
		r.start("schema.include.list=public")
		r.sql("INSERT INTO spatial_ref_sys VALUES (2)")
		r.catchUp()
		r.retry("table.ignore.builtin=false")
		r.sql("INSERT INTO spatial_ref_sys VALUES (3)")
		r.expect("spatial_ref_sys", `c {"id":3}`)
	})
}

func TestRegexTopicNaming(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, keys []string }{
		"tagged keys": {
			[]string{"topic.key.field.name=shard", "topic.key.field.regex=.*_(\\d)", "topic.key.field.replacement=$1"},
			[]string{`{"id":1,"shard":"1"}`, `{"id":1,"shard":"2"}`},
		},
		"plain keys": {[]string{"topic.key.enforce.uniqueness=false"}, []string{`{"id":1}`, `{"id":1}`}},
	} {
		scenario(t, name, func(r *rig) {
			r.sql(strings.Join(series("CREATE TABLE item_%d (id int PRIMARY KEY); INSERT INTO item_%[1]d VALUES (1)", 1, 2), ";"))
			r.start(append(c.settings, "topic.naming.strategy=io.debezium.schema.SchemaRegexTopicNamingStrategy", "topic.regex=(.*item)_\\d", "topic.replacement=$1")...)
			events := r.expect("item", `r {"id":1}`, `r {"id":1}`)
			r.Same("the keys", c.keys, []string{events[0].Key, events[1].Key})
		})
	}
}
