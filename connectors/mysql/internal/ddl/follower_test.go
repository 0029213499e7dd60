package ddl_test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// servers start on first use, and serve all tests of the package.
var servers struct {
	sync.Mutex
	started map[flavor]*localmysql.Server
}

type flavor struct {
	version   localmysql.Version
	lowerCase bool
}

func TestMain(m *testing.M) {
	servers.started = map[flavor]*localmysql.Server{}
	defer func() {
		for _, s := range servers.started {
			s.Close()
		}
	}()
	m.Run()
}

func onEachServer(t *testing.T, test func(*testing.T, flavor)) {
	t.Run("mysql", func(t *testing.T) { test(t, flavor{localmysql.DefaultVersion(), *lowerCase}) })
	t.Run("mariadb", func(t *testing.T) { test(t, flavor{localmysql.MariaDB, *lowerCase}) })
}

func serverOf(t *testing.T, f flavor) *localmysql.Server {
	servers.Lock()
	defer servers.Unlock()
	if servers.started[f] == nil {
		settings := map[string]string{"innodb_stats_persistent": "OFF"}
		if f.lowerCase {
			settings["lower_case_table_names"] = "1"
		}
		s, err := localmysql.Start(context.Background(), localmysql.Options{Version: f.version, Settings: settings})
		must(t, err)
		servers.started[f] = s
	}
	return servers.started[f]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A follower runs statements on a server, and gives a catalog what the server logs for them.
type follower struct {
	t       *testing.T
	conn    *sql.Conn
	log     *os.File
	server  ddl.Server
	catalog *ddl.Catalog
	// images counts the columns of each table in its last table map.
	images      map[ddl.Name]int
	rowsChecked int
}

// follow starts in the empty database d. The database e exists too, and is in latin1.
func follow(t *testing.T, fl flavor) *follower {
	s := serverOf(t, fl)
	conn, err := s.DB().Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	f := &follower{t: t, conn: conn, images: map[ddl.Name]int{}}

	var major, minor, patch int
	_, err = fmt.Sscanf(f.query("SELECT VERSION()")[0][0], "%d.%d.%d", &major, &minor, &patch)
	must(t, err)
	f.server = ddl.Server{MariaDB: fl.version == localmysql.MariaDB, Version: major*10000 + minor*100 + patch}
	if fl.lowerCase {
		f.server.LowerCaseTableNames = 1
	}
	f.catalog = ddl.NewCatalog(f.server)

	f.query("SET foreign_key_checks=0; DROP DATABASE IF EXISTS d; DROP DATABASE IF EXISTS e; SET foreign_key_checks=1")
	file, position, err := s.Position(t.Context())
	must(t, err)
	f.log, err = os.Open(filepath.Join(s.DataDir(), file))
	must(t, err)
	t.Cleanup(func() { f.log.Close() })
	_, err = f.log.Seek(position, io.SeekStart)
	must(t, err)
	_, err = f.run("CREATE DATABASE d; CREATE DATABASE e CHARSET latin1; USE d")
	must(t, err)
	return f
}

// query gives NULL as an empty string.
func (f *follower) query(text string, args ...any) [][]string {
	f.t.Helper()
	rows, err := f.conn.QueryContext(f.t.Context(), text, args...)
	must(f.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	must(f.t, err)
	var all [][]string
	for rows.Next() {
		cells := make([]any, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		must(f.t, rows.Scan(cells...))
		var row []string
		for _, cell := range cells {
			row = append(row, cell.(*sql.NullString).String)
		}
		all = append(all, row)
	}
	must(f.t, rows.Err())
	return all
}

// run returns the result of each statement that the server logged, and the server's error.
func (f *follower) run(text string) ([]ddl.Result, error) {
	_, refusal := f.conn.ExecContext(f.t.Context(), text)
	logged, err := io.ReadAll(f.log)
	must(f.t, err)
	var results []ddl.Result
	for len(logged) > 0 {
		const header, checksum, queryEvent, tableMapEvent = 19, 4, 2, 19
		size := binary.LittleEndian.Uint32(logged[9:])
		switch body := logged[header : size-checksum]; logged[4] {
		case queryEvent:
			results = append(results, f.applyEvent(body, logged[17]&0x4 != 0))
		case tableMapEvent:
			database := body[9:][:body[8]]
			rest := body[10+len(database):]
			f.images[ddl.Name{Database: string(database), Table: string(rest[1:][:rest[0]])}] = int(rest[2+int(rest[0])])
		}
		logged = logged[size:]
	}
	return results, refusal
}

func (f *follower) applyEvent(body []byte, threadSpecific bool) ddl.Result {
	status := body[13:][:binary.LittleEndian.Uint16(body[11:])]
	rest := body[13+len(status):]
	result := f.catalog.Apply(ddl.Session{
		Database:                  string(rest[:body[8]]),
		SQLMode:                   ddl.Mode(binary.LittleEndian.Uint64(status[6:])), // after the flags, which come first
		ServerCharset:             "utf8mb4",
		ImplicitTimestampDefaults: f.query("SELECT @@explicit_defaults_for_timestamp")[0][0] == "0",
		Thread:                    binary.LittleEndian.Uint32(body),
		Failed:                    binary.LittleEndian.Uint16(body[9:]) != 0,
		ThreadSpecific:            threadSpecific,
	}, string(rest[body[8]+1:]))

	// The connector may restart after any statement, and then has only what it saved.
	for _, change := range result.Changes {
		if t := f.catalog.Table(change.Name); t != nil {
			saved, err := json.Marshal(t)
			must(f.t, err)
			var loaded ddl.Table
			must(f.t, json.Unmarshal(saved, &loaded))
			f.catalog.Put(&loaded)
		}
	}
	return result
}
