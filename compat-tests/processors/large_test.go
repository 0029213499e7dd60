//go:build large

package processors

import (
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const testdata = "github.com/spoorcdc/spoor/compat-tests/processors/testdata/"

func TestTheSampleModules(t *testing.T) {
	t.Parallel()
	dir := testbed.BuildModules(t, testbed.Samples+"route", testbed.Samples+"fanout", testbed.Samples+"redact")
	w := startWorker(t, map[string]string{"plugin.path": dir, "exactly.once.source.support": "enabled"})
	run := func(s shop, show view, want ...string) {
		s.db.AwaitStreaming(t, s.db.Name)
		s.db.Exec(t, everyKind)
		s.expect(show, want...)
	}

	s := newShop(t, w)
	s.Set("processor=route.wasm")
	s.Refused("processor.column: this setting is required")
	s.Submit("processor.column=region")
	run(s, members("op"), `r: public.item.eu {"id":1} r`, "end", `c: public.item.us {"id":2} c`,
		`u: public.item.us {"id":2} tombstone, public.item.eu {"id":2} u`,
		`u: public.item.eu {"id":2} d, public.item.eu {"id":2} tombstone, public.item.eu {"id":3} c`,
		`d: public.item.eu {"id":1} d, public.item.eu {"id":1} tombstone`, "end")
	// What passes through a module is what a connector with none writes.
	plain := newShop(t, w)
	s = shop{T: t, Connector: w.NewConnector(t, plain.db.Name+"b", plain.db.ConnectorConfig())}
	plain.Submit("value.converter=JsonConverter", "key.converter=JsonConverter")
	s.Submit("value.converter=JsonConverter", "key.converter=JsonConverter", "processor=route", "processor.column=none", "trail.mode=off", "slot.name="+s.Name,
		"transforms=t", "transforms.t.type=RegexRouter", "transforms.t.regex=.*", "transforms.t.replacement="+s.Name)
	kafka, whole := testbed.SharedKafka(t), members("schema", "payload.id", "payload.after", "payload.source.table", "payload.op")
	direct, through := kafka.AwaitRecords(t, plain.db.Name+".public.item", 1)[0], kafka.AwaitRecords(t, s.Name, 1)[0]
	if through.Topic = direct.Topic; whole(direct) != whole(through) || len(direct.Headers) != len(through.Headers) {
		t.Errorf("got %s\nwant %s", whole(through), whole(direct))
	}

	s = newShop(t, w)
	s.Submit("processor=fanout.wasm", "processor.topic="+s.db.Name+".all", "tombstones.on.delete=false")
	run(s, members("op", "key"), `r: public.item {"id":1} r, all public.item r {"id":1}`, "end",
		`c: public.item {"id":2} c, all public.item c {"id":2}`, `u: public.item {"id":2} u, all public.item u {"id":2}`,
		`u: public.item {"id":2} d, public.item {"id":3} c, all public.item u {"id":3}`, `d: public.item {"id":1} d, all public.item d {"id":1}`, "end")

	s = newShop(t, w)
	s.Submit("processor=redact.wasm", "processor.columns=email, phone")
	run(s, func(r *kgo.Record) string { return string(r.Key) + string(r.Value) }, `r: {"id":1}{"id":1,"region":"eu"}`, "end",
		`c: {"id":2}{"id":2,"region":"us"}`, `u: {"id":2}{"id":2,"region":"eu"}`, `u: {"id":2}, {"id":3}{"id":3,"region":"eu"}`, `d: {"id":1}`, "end")
}

func TestTheSampleWorker(t *testing.T) {
	t.Parallel()
	program := testbed.BuildProgram(t, testbed.Samples+"worker")
	out := testbed.Launch(t, nil, program, "try", "Redact", "--set", "processor.columns=email,name").Succeeds(t)
	if err := testbed.Mentions(out, `"key":{"id":2},"value":null`, `"key":{"id":3},"value":{"id":3,"region":"eu"}`); err != nil || strings.Contains(out, "example.com") {
		t.Errorf("%v; the output is %s", err, out)
	}
	out = testbed.Launch(t, nil, program, "try", "Redact", "--set", "processor.columns=id").Fails(t)
	if err := testbed.Mentions(out, "event 1: processor com.example.Redact: the key of public.customers holds personal data"); err != nil {
		t.Error(err)
	}
}

func TestAModuleWrittenInGoStaysInItsSandbox(t *testing.T) {
	t.Parallel()
	module, dir := filepath.Join(testbed.BuildModules(t, testdata+"probe"), "probe.wasm"), t.TempDir()
	events := filepath.Join(dir, "events.json")
	if err := os.WriteFile(events, []byte(`{"op":"c","key":{"id":1},"after":{"id":1},"user":"ada","transaction":"t9"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	try := func(settings ...string) *testbed.Command {
		args := []string{"try", module, events}
		for _, setting := range settings {
			args = append(args, "--set", "processor."+setting)
		}
		return testbed.Launch(t, nil, testbed.SpoorBinary(t), args...)
	}
	err = testbed.Mentions(try().Succeeds(t), `"key":{"type":"int64","optional":true},"value":{"id":2,"half":0.5,"yes":true}`, `"public.sample t9 ada 1 0"`)
	if err != nil {
		t.Error(err)
	}
	for want, settings := range map[string][]string{
		"It printed: panic: a bad mood":           {"do=panic"},
		"ran for more than 5s in one call":        {"do=loop", "wasm.timeout.ms=5000"},
		"ran out of its 67108864 bytes of memory": {"do=hoard"},
		"open " + events + ": Bad file number":    {"do=read", "file=" + events},
		"dial tcp " + listener.Addr().String():    {"do=dial", "address=" + listener.Addr().String()},
	} {
		if err := testbed.Mentions(try(settings...).Fails(t), "event 1", want); err != nil {
			t.Error(err)
		}
	}
}

func TestAGoProcessorsErrorsAndPanics(t *testing.T) {
	t.Setenv("SPOOR_TEST_BINARY", testbed.BuildProgram(t, testdata+"moody"))
	w := startWorker(t, nil)
	neighbour, s, show := newShop(t, w), newShop(t, w), members("after.region")
	neighbour.stream("processor=Moody")
	s.stream("processor=Moody", "errors.retry.timeout=60000")
	s.Logs("Moody starts")
	s.db.Exec(t, "INSERT INTO item VALUES (2, 'later'), (3, 'nothing'), (4, 'error'), (5, 'us')")
	s.Fails("a row of table public.item at", "processor test.Moody: not this row")
	s.Logs("Moody ends")

	s.Stop()
	s.Resume("errors.tolerance=all")
	want := []string{`r: public.item {"id":1} eu`, "end", `c: public.item {"id":2} later`, "c: ", "c: ", `c: public.item {"id":5} us`, "end"}
	s.expect(show, want...)
	s.db.Exec(t, "INSERT INTO item VALUES (6, 'panic')")
	s.Fails("processor test.Moody broke down on a row of table public.item at", "panic: a bad mood", "moody/main.go")

	neighbour.db.Exec(t, "INSERT INTO item VALUES (2, 'us')")
	neighbour.expect(show, want[0], "end", `c: public.item {"id":2} us`, "end")
	s.Stop()
	s.Resume("processor")
	s.expect(show, append(want, `c: public.item {"id":6} panic`, "end")...)
	w.Do(t, http.MethodGet, "/health", nil)
}

func TestAuditLinesFromMySQL(t *testing.T) {
	t.Parallel()
	kafka, db := testbed.SharedKafka(t), testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, region varchar(9), price decimal(6,2)); INSERT INTO item VALUES (1, 'e,u', 1.50)")
	s := shop{T: t, Connector: startWorker(t, nil).NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))}
	s.Submit("processor=audit-row", "processor.format=delimited", "skipped.operations=none")
	db.AwaitStreaming(t)
	db.Exec(t, "BEGIN; UPDATE item SET id = 2; DELETE FROM item; COMMIT; TRUNCATE item")
	ids := map[string]bool{}
	s.expect(func(r *kgo.Record) string {
		fields := strings.SplitN(string(r.Value), ",", 3)
		ids[fields[1]] = true
		return strings.TrimPrefix(r.Topic, db.Name+"."+db.Name) + " " + fields[2]
	}, `r: .item-audit I,,\N,\N,\N,1,e\,u,1.50`, "end", `u: .item-audit U,,1,e\,u,1.50,2,e\,u,1.50`, `d: .item-audit D,,2,e\,u,1.50,\N,\N,\N`, "end",
		`t: .item-audit R,,\N,\N,\N,\N,\N,\N`, "end")
	if len(ids) != 3 {
		t.Errorf("a snapshot and two transactions have the ids %v", ids)
	}
	if changes := kafka.Read(t, db.Name); len(changes) == 0 || !strings.Contains(string(changes[len(changes)-1].Value), `"ddl":`) {
		t.Error("the schema changes must be left as they are")
	}
}

func TestAuditFromSQLServer(t *testing.T) {
	t.Parallel()
	db := testbed.SharedSQLServer(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, region varchar(9)); INSERT INTO item VALUES (1, 'eu')")
	db.Capture(t, "dbo.item")
	db.AwaitCaptured(t)
	s := shop{T: t, Connector: startWorker(t, nil).NewConnector(t, db.Name, db.ConnectorConfig(t, testbed.SharedKafka(t)))}
	s.Submit("processor=audit")
	db.AwaitStreaming(t)
	db.Exec(t, "BEGIN TRAN; UPDATE item SET region = 'us'; UPDATE item SET id = 2; DELETE FROM item; COMMIT")
	s.source = db.Name + "." + db.Name
	ids := map[string]bool{}
	s.expect(func(r *kgo.Record) string {
		if _, id, _ := strings.Cut(members("A_CCID")(r), "} "); !strings.Contains(string(r.Value), `"RR"`) {
			ids[id] = true
		}
		return strings.TrimPrefix(members("A_ENTTYP", "id", "region")(r), db.Name+".dbo.item ")
	}, `r: {"id":1} RR 1 eu`, "end", `u: {"id":1} UB 1 eu, {"id":1} UP 1 us`,
		`d: {"id":1} DL 1 us`, `c: {"id":2} PT 2 us`, // as the change table has a change of key
		`d: {"id":2} DL 2 us`, "end")
	if len(ids) != 1 || ids[""] {
		t.Errorf("one transaction has the ids %v", ids)
	}
}

func TestTheBuiltInProcessorsWriteAvro(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	defer registry.Close()
	w := startWorker(t, map[string]string{"value.converter": "AvroConverter", "value.converter.schema.registry.url": registry.URL()})
	for processor, want := range map[string]string{"row": `"email"`, "audit": `"A_ENTTYP":"UB"`, "audit-row": `"beforeImage":{`} {
		s := newShop(t, w)
		s.stream("processor=" + processor)
		s.db.Exec(t, everyKind)
		s.Await(func() error {
			lines, err := s.consumed(members())
			if err == nil && len(lines) < 7 {
				err = errors.New("the transaction has not come")
			}
			return err
		})
		tail := testbed.Launch(t, nil, testbed.SpoorBinary(t), "tail", s.Name, "--from-beginning", "--to-end", "--json",
			"--bootstrap-server", testbed.SharedKafka(t).BootstrapServers(), "--schema-registry", registry.URL())
		if err := testbed.Mentions(tail.Succeeds(t), want, "b@example.com"); err != nil {
			t.Errorf("%s: %v", processor, err)
		}
	}
}
