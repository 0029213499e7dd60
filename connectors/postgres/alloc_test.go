package postgres

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/transforms"
	"github.com/spoorcdc/spoor/connectors/postgres/localpg"
	"github.com/spoorcdc/spoor/envelope"
)

// oneBatch is an output whose batch the test empties itself.
type oneBatch struct {
	connect.Output
	batch connect.Batch
}

func (*oneBatch) Meter(create func() connect.Meter) connect.Meter { return create() }

func (o *oneBatch) NewBatch() *connect.Batch { return &o.batch }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func configured[P connect.Plugin](all []connect.Plugin, class string, raw map[string]string) (P, connect.Config) {
	plugin := all[slices.IndexFunc(all, func(p connect.Plugin) bool { return strings.HasSuffix(p.Info().Class, class) })]
	cfg, problems := plugin.Info().Settings.Parse(raw)
	return plugin.(P), must(cfg, connect.Failure(problems))
}

type loggedMessage struct {
	At   lsn
	Data []byte
}

// realMessages returns a task, and what its server has logged for some changes.
func realMessages(t *testing.T) (*task, []loggedMessage) {
	server := must(localpg.Start(t.Context(), localpg.Options{}))
	t.Cleanup(func() { _ = server.Close() })
	_, cfg := configured[connect.Connector]([]connect.Plugin{Connector()}, class, map[string]string{
		"database.hostname": "127.0.0.1", "database.port": strconv.Itoa(server.Port()),
		"database.user": "postgres", "database.dbname": "postgres", "topic.prefix": "shop",
	})
	task, _ := newTask(cfg, slog.New(slog.DiscardHandler))
	must(task, task.open(t.Context()))
	t.Cleanup(task.close)
	for _, sql := range []string{
		`CREATE TABLE item (id bigint PRIMARY KEY, n int, name text, price numeric(12,2), at timestamptz, day date, ok boolean, f float8, u uuid, doc jsonb, raw bytea, tags text[])`,
		`CREATE PUBLICATION p FOR ALL TABLES`,
		`SELECT pg_create_logical_replication_slot('s', 'pgoutput')`,
		`INSERT INTO item SELECT i, i, 'näme "' || i, i / 7.0, now(), current_date, true, i / 3.0, gen_random_uuid(), '{"a":1}', '\x0102', '{a,"b c"}' FROM generate_series(1, 20) i`,
		`UPDATE item SET n = NULL WHERE id < 10`,
		`UPDATE item SET id = 100 WHERE id = 10`,
		`DELETE FROM item WHERE id < 5`,
	} {
		must(task.db.Exec(t.Context(), sql))
	}
	rows, _ := task.db.Query(t.Context(), `SELECT lsn::text, data FROM pg_logical_slot_peek_binary_changes('s', NULL, NULL, 'proto_version', '1', 'publication_names', 'p')`)
	return task, must(pgx.CollectRows(rows, pgx.RowToStructByPos[loggedMessage]))
}

func TestNoRowAllocatesInDecodingTransformsOrEncoding(t *testing.T) {
	task, messages := realMessages(t)
	out := &oneBatch{}
	task.attach(out)
	s := &streamer{task: task, relations: newRelations(task)}

	unwrap, unwrapCfg := configured[connect.Transform](transforms.All(), ".ExtractNewRecordState", map[string]string{"add.fields": "op,lsn", "delete.tombstone.handling.mode": "rewrite"})
	router, routerCfg := configured[connect.Transform](transforms.All(), ".RegexRouter", map[string]string{"regex": `shop\.public\.(.*)`, "replacement": "all.$1"})
	json, jsonCfg := configured[connect.Converter](converters.All(), ".JsonConverter", nil)
	planners := []connect.StepPlanner{must(unwrap.NewTransform(unwrapCfg)), must(router.NewTransform(routerCfg))}
	planEncoder := must(json.NewConverter(jsonCfg, connect.RoleValue))

	var steps [2]envelope.Plans[connect.Step]
	var encoders envelope.Plans[[2]envelope.Encoder]
	encoded, written, topic := make([]byte, 0, 1<<20), 0, ""
	publish := func(rec *envelope.Record) {
		for i, plan := range planners {
			step, ok := steps[i].Get(rec.Shape)
			if !ok {
				step = must(plan(rec.Shape))
				steps[i].Put(rec.Shape, step)
			}
			if step != nil && !must(step(rec, &out.batch.Arena)) {
				return
			}
		}
		encode, ok := encoders.Get(rec.Shape)
		if !ok {
			encode = [2]envelope.Encoder{must(planEncoder(t.Context(), "", rec.Shape.Key)), must(planEncoder(t.Context(), "", rec.Shape.Value))}
			encoders.Put(rec.Shape, encode)
		}
		encoded = must(encode[1](must(encode[0](encoded, rec.Key)), rec.Value))
		written, topic = written+1, rec.Shape.Topic
	}
	pass := func() {
		out.batch.Reset()
		encoded, written = encoded[:0], 0
		for _, m := range messages {
			if err := s.handle(context.Background(), m.Data, m.At); err != nil {
				t.Fatal(err)
			}
		}
		for i := range out.batch.Records {
			publish(&out.batch.Records[i])
		}
	}
	pass()
	messages = slices.DeleteFunc(messages, func(m loggedMessage) bool { return m.Data[0] == 'R' }) // planned once
	if allocs := testing.AllocsPerRun(20, pass); allocs != 0 {
		t.Errorf("%v allocations for %d records", allocs, written)
	}
	if want := 20 + 9 + 2 + 4; written != want || topic != "all.item" || !strings.Contains(string(encoded), `"name":"näme \"20"`) {
		t.Errorf("%d records for %s, want %d for all.item with the table's values", written, topic, want)
	}
}
