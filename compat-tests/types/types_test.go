package types

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var seed = flag.Uint64("seed", 7555186321839339043, "the seed of the tables and their values")

//go:embed testdata/judge.sql
var judgeSQL string

const (
	rowsPerTable    = 40
	columnsPerTable = 12
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A run has as many rounds as the longest of these lists, and takes each value
// of each list at least once.
var (
	modes = map[string][]string{
		"time.precision.mode":    {"adaptive", "adaptive_time_microseconds", "microseconds", "nanoseconds", "connect", "isostring", "structured"},
		"decimal.handling.mode":  {"precise", "double", "string"},
		"binary.handling.mode":   {"bytes", "base64", "base64-url-safe", "hex"},
		"interval.handling.mode": {"numeric", "string"},
		"hstore.handling.mode":   {"json", "map"},
	}
	hostileSettings = map[string][]string{
		"DateStyle":                   {"German", "SQL, DMY", "Postgres, MDY"},
		"TimeZone":                    {"Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati", "Africa/Monrovia"},
		"IntervalStyle":               {"sql_standard", "iso_8601", "postgres_verbose"},
		"bytea_output":                {"escape"},
		"extra_float_digits":          {"-15", "0"},
		"client_encoding":             {"SQL_ASCII", "UTF8"},
		"standard_conforming_strings": {"off"},
		"quote_all_identifiers":       {"on", "off"},
		"array_nulls":                 {"off", "on"},
	}
	serverEncodings = []struct{ name, letters string }{
		{"UTF8", "é日😀\u2028\ufffd"}, {"LATIN1", "éÿ"}, {"EUC_JP", "日本ｱ"}, {"WIN1251", "Жё"}, {"UTF8", "ßЖ𝄞"},
	}
)

// A round is one database, captured under one choice of modes.
type round struct {
	*generator
	db         *testbed.Database
	conn       *pgx.Conn // has PostgreSQL's usual settings
	config     map[string]string
	extensions []string
}

func TestRecordsHoldWhatTablesDo(t *testing.T) {
	t.Logf("to repeat this run: go test ./compat-tests/types -seed %d", *seed)
	server, kafka := testbed.SharedPostgres(t), testbed.SharedKafka(t)
	worker := startWorker(t, kafka)

	for i := range modes["time.precision.mode"] {
		t.Run(fmt.Sprint("round", i), func(t *testing.T) {
			r := newRound(t, server, i)
			tables := r.createTables(t)
			worker.Create(t, r.db.Name, r.config)
			defer worker.Do(t, http.MethodDelete, "/connectors/"+r.db.Name, nil)
			worker.AwaitState(t, r.db.Name, "RUNNING")
			r.db.AwaitStreaming(t, r.db.Name)
			for _, table := range tables {
				r.exec(t, "UPDATE "+table.name+" SET n = n")
			}
			for _, table := range tables {
				r.judge(t, table, table.readRows(t, kafka, worker, r.db.Name))
			}
		})
	}
}

func startWorker(t *testing.T, kafka *testbed.Kafka) *testbed.Worker {
	properties := kafka.SchemalessProperties()
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

func newRound(t *testing.T, server *testbed.Postgres, i int) *round {
	encoding := serverEncodings[i%len(serverEncodings)]
	r := &round{
		generator:  &generator{sample.New(*seed, i), []rune(encoding.letters)},
		db:         server.Database(testbed.UniqueName("types")),
		config:     sample.Choose(*seed, i, modes),
		extensions: []string{"citext", "hstore", "isn", "ltree"},
	}
	settings := sample.Choose(*seed, i, hostileSettings)
	t.Logf("modes %v, encoding %s, settings %v", r.config, encoding.name, settings)
	maps.Copy(r.config, r.db.ConnectorConfig())
	r.config["include.unknown.datatypes"], r.config["event.converting.failure.handling.mode"] = "true", "skip"

	admin := server.Database("postgres")
	admin.Exec(t, fmt.Sprintf("CREATE DATABASE %s ENCODING '%s' LOCALE 'C' TEMPLATE template0", r.db.Name, encoding.name))
	// This session starts before the database turns hostile.
	r.conn = r.db.Connect(t)
	r.exec(t, "SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET jit = off")
	for name, value := range settings {
		admin.Exec(t, fmt.Sprintf("ALTER DATABASE %s SET %s = '%s'", r.db.Name, name, value))
	}

	if i == 0 { // PostGIS is slow to install, and no mode applies to either
		r.extensions = append(r.extensions, "postgis")
		if server.Version >= 18 {
			r.extensions = append(r.extensions, "vector")
		}
	}
	for _, extension := range r.extensions {
		r.exec(t, "CREATE EXTENSION "+extension)
	}
	r.exec(t, judgeSQL+`
		CREATE TYPE mood AS ENUM ('', 'NULL', 'it''s', 'a,"b"');
		CREATE TYPE mixture AS (t text, at timestamptz, span interval, f float8, raw bytea);
		CREATE TEMPORARY TABLE received (n int, row json);
		CREATE SCHEMA generated`)
	r.config["schema.include.list"] = "generated"
	return r
}

func (r *round) exec(t *testing.T, sql string, args ...any) int {
	t.Helper()
	tag, err := r.conn.Exec(context.Background(), sql, args...)
	if err != nil {
		t.Fatalf("%.300s: %v", sql, err)
	}
	return int(tag.RowsAffected())
}

// A table has the row number n, and columns c0, c1 and so on, of which the first
// are its key.
type table struct {
	name       string
	columns    []kind
	keyColumns int
	rows       int
}

func (r *round) createTables(t *testing.T) (tables []*table) {
	kinds := r.kinds()
	keys := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.uses&inKey == 0 })
	r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for columns := range slices.Chunk(kinds, columnsPerTable) {
		table := &table{name: fmt.Sprint("generated.t", len(tables)), keyColumns: 1 + r.IntN(3)}
		for range table.keyColumns {
			table.columns = append(table.columns, sample.Pick(r.generator, keys...))
		}
		table.columns = append(table.columns, columns...)
		r.create(t, table)
		r.fill(t, table)
		tables = append(tables, table)
	}
	return tables
}

func (r *round) create(t *testing.T, table *table) {
	definitions, key := []string{"n int"}, []string{}
	for i, k := range table.columns {
		typeName := k.name
		if r.IntN(5) == 0 {
			typeName = fmt.Sprintf("%s_domain%d", table.name, i)
			r.exec(t, fmt.Sprintf("CREATE DOMAIN %s AS %s", typeName, k.name))
		}
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, typeName))
		if i < table.keyColumns {
			key = append(key, fmt.Sprint("c", i))
		}
	}
	// With the full identity, an update carries the large values that it leaves alone.
	r.exec(t, fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s, n)); ALTER TABLE %[1]s REPLICA IDENTITY FULL",
		table.name, strings.Join(definitions, ", "), strings.Join(key, ", ")))
}

func (r *round) fill(t *testing.T, table *table) {
	rows := make([]string, rowsPerTable)
	for n := range rows {
		values := []string{fmt.Sprint(n)}
		for i, k := range table.columns {
			if i < table.keyColumns {
				values = append(values, k.value())
			} else {
				values = append(values, r.nullable(k)+"::"+k.name)
			}
		}
		rows[n] = "(" + strings.Join(values, ", ") + ")"
	}
	table.rows = r.exec(t, "INSERT INTO "+table.name+" VALUES "+strings.Join(rows, ", "))
	// A key cannot be sent as null, so it has to fit.
	for i, k := range table.columns[:table.keyColumns] {
		table.rows -= r.exec(t, fmt.Sprintf("DELETE FROM %s WHERE (SELECT %s FROM (SELECT c%d::%s AS v) s)", table.name, k.doesNotFit(), i, k.name))
	}
}

type row map[string]json.RawMessage

// readRows returns the table's rows as its topic has them, once it has checked
// that the snapshot and the log gave the same, and that keys agree with them.
func (table *table) readRows(t *testing.T, kafka *testbed.Kafka, worker *testbed.Worker, connector string) (rows []string) {
	topic := connector + "." + table.name
	testbed.Eventually(t, func() error {
		if trace, failed := worker.Status(t, connector).Failure(); failed {
			t.Fatal(trace)
		}
		if n := kafka.Count(t, topic); n < int64(2*table.rows) {
			return fmt.Errorf("%s has %d records, want %d", topic, n, 2*table.rows)
		}
		return nil
	})
	snapshot := map[string]json.RawMessage{}
	for _, record := range kafka.Read(t, topic) {
		var event struct {
			Op            string
			Before, After json.RawMessage
		}
		var key, after row
		unmarshal(t, record.Value, &event)
		unmarshal(t, record.Key, &key)
		unmarshal(t, event.After, &after)
		if maps.DeleteFunc(after, func(name string, _ json.RawMessage) bool { return key[name] == nil }); len(key) != table.keyColumns+1 ||
			!maps.EqualFunc(key, after, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("%s: the key %s is not that of %s", table.name, record.Key, event.After)
		}

		if event.Op == "r" {
			snapshot[string(record.Key)] = event.After
			continue
		}
		if want := snapshot[string(record.Key)]; !bytes.Equal(event.Before, want) || !bytes.Equal(event.After, want) {
			t.Errorf("%s: the snapshot gave\n%s\nbut the log\n%s\n%s", table.name, want, event.Before, event.After)
		}
		rows = append(rows, string(event.After))
	}
	if len(snapshot) != table.rows || len(rows) != table.rows {
		t.Fatalf("%s has %d rows, but the snapshot gave %d and the log %d", table.name, table.rows, len(snapshot), len(rows))
	}
	return rows
}

func unmarshal(t *testing.T, data []byte, v any) {
	t.Helper()
	if err := json.Unmarshal(data, v); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
}

// judge has PostgreSQL compare each value of the rows with the table's.
func (r *round) judge(t *testing.T, table *table, rows []string) {
	r.exec(t, "TRUNCATE received")
	r.exec(t, "INSERT INTO received SELECT (row::json ->> 'n')::int, row::json FROM unnest($1::text[]) row", rows)
	for i, k := range table.columns {
		var wrong []string
		err := r.conn.QueryRow(context.Background(), fmt.Sprintf(`
			SELECT array_agg(format('%%L came as %%s', v, coalesce(j::text, 'no field')))
			FROM (SELECT c%d::%s, row -> 'c%[1]d', row ->> 'c%[1]d' FROM %[3]s LEFT JOIN received USING (n) OFFSET 0) s (v, j, t)
			WHERE j IS NULL OR %s`, i, k.name, table.name, k.wrong())).Scan(&wrong)
		if err != nil {
			t.Errorf("judge %s: %v", k.name, err)
		} else if len(wrong) > 0 {
			t.Errorf("%d values of %s are wrong; for one, %.500s", len(wrong), k.name, wrong[0])
		}
	}
}
