package mysqltypes

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

var seed = flag.Uint64("seed", 4301984716530219811, "the seed of the tables and their values")

const (
	rowsPerTable    = 40
	columnsPerTable = 45
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A run has as many rounds as the longest of these lists.
var modes = map[string][]string{
	"time.precision.mode":           {"adaptive_time_microseconds", "microseconds", "nanoseconds", "connect", "isostring", "structured"},
	"decimal.handling.mode":         {"precise", "double", "string"},
	"binary.handling.mode":          {"bytes", "base64", "base64-url-safe", "hex"},
	"bigint.unsigned.handling.mode": {"long", "precise"},
}

// MariaDB shares its modes with MySQL, so only the large run has all its rounds.
var mariaDBRounds = 2

// A round is one database, captured under one choice of modes.
type round struct {
	sample.Source
	db       *testbed.MySQLDatabase
	conn     *sql.Conn // has the usual settings
	config   map[string]string
	charsets []string
}

// Hazard M4, Hazard M5, Hazard M6, Hazard M7, Hazard M8 and Hazard M9.
func TestRecordsHoldWhatTablesDo(t *testing.T) {
	t.Logf("to repeat this run: go test ./compat-tests/mysqltypes -seed %d", *seed)
	kafka := testbed.SharedKafka(t)
	worker := startWorker(t, kafka)

	for _, version := range []localmysql.Version{localmysql.DefaultVersion(), localmysql.MariaDB} {
		t.Run(version.String(), func(t *testing.T) {
			server := testbed.StartMySQL(t, testbed.MySQLOptions{Version: version, Settings: map[string]string{
				"default_time_zone": "+05:45", "sql_mode": "PAD_CHAR_TO_FULL_LENGTH,NO_ZERO_DATE,TRADITIONAL",
				"character_set_server": "latin2", "collation_server": "latin2_general_ci",
			}})
			rounds := len(modes["time.precision.mode"])
			if version == localmysql.MariaDB {
				rounds = min(rounds, mariaDBRounds)
			}
			for i := range rounds {
				t.Run(fmt.Sprint("round", i), func(t *testing.T) {
					t.Parallel()
					newRound(t, server, kafka, i).run(t, kafka, worker)
				})
			}
		})
	}
}

func startWorker(t *testing.T, kafka *testbed.Kafka) *testbed.Worker {
	properties := kafka.SchemalessProperties()
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

func newRound(t *testing.T, server *testbed.MySQL, kafka *testbed.Kafka, i int) *round {
	r := &round{Source: sample.New(*seed, i), db: server.NewDatabase(t), config: sample.Choose(*seed, i, modes)}
	t.Logf("modes %v", r.config)
	maps.Copy(r.config, r.db.ConnectorConfig(t, kafka))
	r.config["enable.time.adjuster"], r.config["event.converting.failure.handling.mode"] = "false", "skip"
	r.conn = r.db.Connect(t)
	r.exec(t, "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES'")
	for n, row := range r.query(t, "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary' ORDER BY 1") {
		if n%len(modes["time.precision.mode"]) == i {
			r.charsets = append(r.charsets, row[0].String)
		}
	}
	return r
}

// Each table is loaded by the snapshot and then updated, and has a twin that is
// created and filled while streaming.
func (r *round) run(t *testing.T, kafka *testbed.Kafka, worker *testbed.Worker) {
	kinds := r.kinds()
	r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	tables := slices.Collect(slices.Chunk(kinds, columnsPerTable))
	for i, columns := range tables {
		r.create(t, fmt.Sprint("loaded", i), columns)
		r.fill(t, fmt.Sprint("loaded", i), columns)
	}
	worker.Create(t, r.db.Name, r.config)
	defer worker.Do(t, http.MethodDelete, "/connectors/"+r.db.Name, nil)
	worker.AwaitState(t, r.db.Name, "RUNNING")
	r.db.AwaitStreaming(t)
	for i, columns := range tables {
		r.exec(t, fmt.Sprintf("UPDATE loaded%d SET touched = 1", i))
		r.create(t, fmt.Sprint("streamed", i), columns)
		r.fill(t, fmt.Sprint("streamed", i), columns)
	}
	images := r.read(t, kafka, worker, 3*rowsPerTable*len(tables))
	for i, columns := range tables {
		loaded, streamed := fmt.Sprint("loaded", i), fmt.Sprint("streamed", i)
		if len(images[loaded]) != 3*rowsPerTable || len(images[streamed]) != rowsPerTable {
			t.Fatalf("%s has %d images, and %s %d", loaded, len(images[loaded]), streamed, len(images[streamed]))
		}
		r.judge(t, loaded, columns, images[loaded])
		r.judge(t, streamed, columns, images[streamed])
	}
}

func (r *round) exec(t *testing.T, statement string) {
	t.Helper()
	if _, err := r.conn.ExecContext(t.Context(), statement); err != nil {
		t.Fatalf("%.1000s: %v", statement, err)
	}
}

func (r *round) query(t *testing.T, query string) (all [][]sql.NullString) {
	t.Helper()
	rows, err := r.conn.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatalf("%.1000s: %v", query, err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		err, all = rows.Scan(targets...), append(all, row)
	}
	if err != nil || rows.Err() != nil {
		t.Fatal(err, rows.Err())
	}
	return all
}

func (r *round) create(t *testing.T, table string, columns []kind) {
	definitions := []string{"n int PRIMARY KEY", "touched int"}
	for i, k := range columns {
		definitions = append(definitions, fmt.Sprintf("c%d %s NULL", i, k.definition))
	}
	r.exec(t, fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(definitions, ", ")))
}

func (r *round) fill(t *testing.T, table string, columns []kind) {
	rows := make([]string, rowsPerTable)
	for n := range rows {
		values := []string{fmt.Sprint(n), "0"}
		for _, k := range columns {
			if r.IntN(10) == 0 {
				values = append(values, "NULL")
			} else {
				values = append(values, k.draw())
			}
		}
		rows[n] = "(" + strings.Join(values, ", ") + ")"
	}
	r.exec(t, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
}

// An image is a row of a record.
type image struct {
	origin string
	fields map[string]json.RawMessage
}

// read returns the images of each table, once there are count records in all.
func (r *round) read(t *testing.T, kafka *testbed.Kafka, worker *testbed.Worker, count int) map[string][]image {
	prefix := r.db.Name + "." + r.db.Name + "."
	var topics []string
	testbed.Eventually(t, func() error {
		if trace, failed := worker.Status(t, r.db.Name).Failure(); failed {
			t.Fatal(trace)
		}
		topics = slices.DeleteFunc(kafka.Topics(t), func(topic string) bool { return !strings.HasPrefix(topic, prefix) })
		if len(topics) == 0 || kafka.Count(t, topics...) != int64(count) {
			return fmt.Errorf("%v do not have %d records", topics, count)
		}
		return nil
	})
	images := map[string][]image{}
	for _, record := range kafka.Read(t, topics...) {
		var event struct {
			Op            string
			Before, After map[string]json.RawMessage
		}
		if err := json.Unmarshal(record.Value, &event); err != nil {
			t.Fatalf("%s: %v", record.Value, err)
		}
		table := strings.TrimPrefix(record.Topic, prefix)
		if images[table] = append(images[table], image{"op " + event.Op, event.After}); event.Op == "u" {
			images[table] = append(images[table], image{"before op u", event.Before})
		}
	}
	return images
}

func (r *round) judge(t *testing.T, table string, columns []kind, images []image) {
	wanted := []string{"n"}
	for i, k := range columns {
		wanted = append(wanted, fmt.Sprintf("IF(c%d IS NULL, NULL, %s)", i, strings.ReplaceAll(k.want, "@v", fmt.Sprint("c", i))))
	}
	rows := map[string][]sql.NullString{}
	for _, row := range r.query(t, "SELECT "+strings.Join(wanted, ", ")+" FROM "+table) {
		rows[row[0].String] = row[1:]
	}
	for i, k := range columns {
		first := map[string]string{}
		for _, im := range images {
			n, field := string(im.fields["n"]), im.fields[fmt.Sprint("c", i)]
			if want := rows[n][i]; !k.holds(field, want) {
				t.Errorf("%s: %s has %.300s, want %.300q", k.definition, im.origin, field, want.String)
				break
			}
			// Only JSON has another text in a snapshot.
			if earlier, seen := first[n]; seen && earlier != string(field) && k.definition != "JSON" {
				t.Errorf("%s: %s has %.300s, but the snapshot %.300s", k.definition, im.origin, field, earlier)
				break
			}
			first[n] = string(field)
		}
	}
}
