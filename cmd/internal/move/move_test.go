package move

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/connect/worker"
)

const name = "a/b"

func TestWhicheverCallFailsNothingIsLostOrRunsTwice(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // they mostly sleep
	for _, state := range []worker.State{worker.Running, worker.Paused, worker.Stopped} {
		w, opts := newWorld(t, state)
		if err := Run(t.Context(), opts, name); err != nil || w.from.config != nil {
			t.Fatalf("the original is %v after: %v", w.from.config, err)
		}
		w.expect(w.to, state)
		for n := range len(w.calls) {
			for _, fault := range []string{"refused", "reply lost", "interrupted"} {
				all.Go(func() { t.Run(fmt.Sprint(state, n+1, fault), func(t *testing.T) { strikeCall(t, state, n+1, fault) }) })
			}
		}
	}
	all.Wait()
}

func strikeCall(t *testing.T, state worker.State, nth int, fault string) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w, opts := newWorld(t, state)
	w.strike = func(n int, _ string, serve func(http.ResponseWriter)) int {
		switch {
		case n != nth:
		case fault == "refused":
			return http.StatusForbidden
		case fault == "reply lost":
			serve(httptest.NewRecorder())
			return http.StatusBadGateway
		default:
			interrupt()
		}
		return 0
	}
	switch err := Run(ctx, opts, name); {
	case err == nil, strings.Contains(err.Error(), "never resume it"):
		w.expect(w.to, state)
	default:
		if w.expect(w.from, state); w.to.config != nil {
			t.Errorf("the copy is left after: %v", err)
		}
	}
}

func TestACopyThatFailsHandsItsProgressBack(t *testing.T) {
	t.Parallel()
	w, opts := newWorld(t, worker.Running)
	w.to.fails = true
	if err := Run(t.Context(), opts, name); err == nil || !strings.Contains(err.Error(), "as before") || !slices.Contains(w.calls, "from PATCH C/offsets") {
		t.Errorf("got %v after %q", err, w.calls)
	}
	w.expect(w.from, worker.Running)
}

func TestTheOriginalStaysStoppedUnlessItCanGoOnSafely(t *testing.T) {
	for why, arrange := range map[string]func(*world, *Options){
		"the copy cannot be stopped": func(w *world, _ *Options) {
			w.strike = func(_ int, call string, _ func(http.ResponseWriter)) int {
				return map[string]int{"to PUT C/stop": http.StatusForbidden}[call]
			}
		},
		"the copy has written elsewhere": func(w *world, opts *Options) { w.to.kafka, opts.OtherKafka = "other", true },
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			w, opts := newWorld(t, worker.Running)
			w.to.fails = true
			arrange(w, &opts)
			if err := Run(t.Context(), opts, name); err == nil || !strings.Contains(err.Error(), "stays stopped") || w.from.state != worker.Stopped || w.to.config == nil {
				t.Errorf("the original is %s after: %v", w.from.state, err)
			}
		})
	}
}

func TestFindings(t *testing.T) {
	const mysql, history = "connector.class=MySql database.server.id=1 plugin.name= ", "schema.history.internal."
	const (
		hiding = "transforms=t transforms.t.type=org.apache.kafka.connect.transforms.ReplaceField$Value transforms.t.blacklist=card "
		avro   = "value.converter=io.confluent.connect.avro.AvroConverter value.converter.schema.registry.url=http://r "
	)
	for _, c := range []struct{ route, settings, want string }{
		{"in place", "", "a/b (source, Postgres, RUNNING): can move"},
		{"in place", "transforms=t transforms.t.type=com.example.Secret", "refused      Invalid value com.example.Secret"},
		{"in place", "table.include.list=a table.exclude.list=b", "cannot move"},
		{"in place", "database.port=${env:PORT}", "note         Only a worker"},
		{"in place", "connector.class=com.example.Source", "blocks       connector.class: spoor has no connector com.example.Source"},
		{"in place", "table.whitelist=a", "changes      table.whitelist is an old name"},
		{"in place", "table.whitelist=a table.include.list=a", "note         table.whitelist is ignored"},
		{"in place", hiding, "changes      transforms.t.blacklist"},
		{"in place", avro + "value.converter.schema.registry.basic.auth.user.info=u:p", "note         value.converter.schema.registry.basic"},
		{"in place", "key.converter=org.apache.kafka.connect.storage.StringConverter", "bytes in Base64"},
		{"in place", "processor=mask.wasm", "Only a worker"},
		{"in place", "connector.class=SqlServer database.names=d", "update of several keys"},
		{"in place", "plugin.name=", "refused      With no plugin.name"},
		{"in place", mysql, "rolled-back XA"},
		{"in place", mysql + history + "kafka.topic=h " + history + "kafka.bootstrap.servers=k:1 " + history + "producer.security.protocol=SSL " + history + "producer.ssl.truststore.location=/none", "note         Only a worker"},
		{"to spoor", "slot.drop.on.stop=TRUE", "refused      Stopping it would drop its slot"},
		{"to spoor", "database.password=********", "refused      The cluster masks database.password"},
		{"to Java", "plugin.name=", "It gets plugin.name=pgoutput"},
		{"to Java", "", "can move"},
		{"to Java", "processor=mask", "refused      Debezium would ignore its processor"},
		{"to Java", "table.whitelist=a", "refused      table.whitelist is an old name"},
		{"to Java", hiding, "refused      transforms.t.blacklist is an old setting"},
		{"to Java", hiding + "transforms.t.exclude=card", "can move"},
		{"to Java", "transforms=t transforms.t.type=io.debezium.transforms.ExtractNewRecordState transforms.t.drop.tombstones=false", "refused      transforms.t.drop.tombstones is an old setting"},
		{"to Java", "transforms=t transforms.t.type=io.debezium.transforms.Filter transforms.t.language=expr", "refused      The language expr is spoor's own"},
		{"to Java", "rules.a.tables=t rules.a.columns.exclude=card", "refused      rules.a.columns.exclude is spoor's own"},
		{"to Java", "envelope.dialect=ordered", "refused      envelope.dialect is spoor's own"},
		{"to Java", "envelope.dialect=debezium net.changes=false", "can move"},
		{"to Java", "rest.proxy.url=http://p", "refused      Debezium would ignore its REST proxy"},
		{"to Java", "connector.class=SqlServer", "It has no history topic"},
		{"to Java", mysql, "It has no history topic"},
		{"other Kafka", "", "add --other-kafka"},
		{"other Kafka", "producer.override.bootstrap.servers=k:9092", "can move"},
	} {
		w, opts := newWorld(t, worker.Running)
		for setting := range strings.FieldsSeq(c.settings) {
			key, value, _ := strings.Cut(setting, "=")
			w.from.config[key] = value
		}
		switch c.route {
		case "in place":
			opts.To = nil
		case "to Java":
			w.from.version, w.to.version = w.to.version, w.from.version
		case "other Kafka":
			w.to.kafka = "other"
		}
		before := maps.Clone(w.from.config)
		err := Check(t.Context(), opts, nil, Text)
		out := fmt.Sprint(opts.Out)
		if !strings.Contains(out, c.want) || (err == nil) != strings.Contains(out, "can move") {
			t.Errorf("%s with %s gave %v, want %q in:\n%s", c.route, c.settings, err, c.want, out)
		}
		writes := func(call string) bool {
			return !strings.Contains(call, " GET ") && !strings.HasSuffix(call, "/validate")
		}
		if slices.ContainsFunc(w.calls, writes) || !maps.Equal(before, w.from.config) {
			t.Errorf("the check has called %q", w.calls)
		}
	}
}

func TestThePrefixMustStayUnderEitherName(t *testing.T) {
	for prefix, want := range map[string]bool{"shop": false, "other": true} {
		w, opts := newWorld(t, worker.Running)
		delete(w.from.config, "topic.prefix")
		w.from.config["database.server.name"] = "shop"
		opts.Unset, opts.Set = []string{"database.server.name"}, map[string]string{"topic.prefix": prefix}
		if err := Check(t.Context(), opts, nil, Text); (err != nil) != want {
			t.Errorf("%s gave %v:\n%s", prefix, err, opts.Out)
		}
	}
}

func TestAnInheritedConverterMustStayTheSame(t *testing.T) {
	const confluent = "io.confluent.connect.avro.AvroConverter"
	for class, want := range map[string]bool{confluent: false, "AvroConverter": false, "io.apicurio.registry.utils.converter.AvroConverter": true} {
		p := &plan{}
		p.compareWorkers(workerTraits{converters: map[string]string{"value.converter": confluent}}, workerTraits{converters: map[string]string{"value.converter": class}})
		if p.hindered() != want {
			t.Errorf("%s gave %v", class, p.Findings)
		}
	}
}
