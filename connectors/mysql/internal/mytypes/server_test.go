package mytypes

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
	"github.com/spoorcdc/spoor/envelope"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configure(t testing.TB, settings string) connect.Config {
	t.Helper()
	cfg, problems := parse(settings)
	check(t, connect.Failure(problems))
	return cfg
}

func parse(settings string) (connect.Config, []connect.Problem) {
	raw := map[string]string{}
	for pair := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(pair, "=")
		raw[key] = value
	}
	cfg, problems := Settings.Parse(raw)
	return cfg, append(problems, Check(cfg)...)
}

// A lab is a server with a session that writes, one that reads as a snapshot
// does, and a reader of the log.
type lab struct {
	writer, reader *conn.Conn
	stream         *binlog.Stream
	catalog        *ddl.Catalog
	tables         int
}

func startLab(t *testing.T, version localmysql.Version) *lab {
	server, err := localmysql.Start(t.Context(), localmysql.Options{Version: version, Settings: map[string]string{"default_time_zone": "+08:00"}})
	check(t, err)
	t.Cleanup(func() { server.Close() })
	check(t, server.Exec(t.Context(), "CREATE DATABASE d"))
	config := &conn.Config{Address: server.Addr(), User: "root", ServerID: 7}
	dial := func(setup string) *conn.Conn {
		c, err := config.Dial(t.Context())
		check(t, err)
		t.Cleanup(c.Close)
		check(t, c.Exec(t.Context(), setup))
		return c
	}
	l := &lab{writer: dial("SET NAMES utf8mb4, sql_mode = 'ALLOW_INVALID_DATES'"), reader: dial(SessionSQL)}
	l.catalog = ddl.NewCatalog(ddl.Server{MariaDB: version == localmysql.MariaDB, Version: l.writer.Server.Number})
	l.catalog.PutDatabase(ddl.Database{Name: "d", Charset: "utf8mb4"})
	file, offset, err := server.Position(t.Context())
	check(t, err)
	l.stream, err = binlog.Start(t.Context(), config, binlog.Request{From: binlog.Position{File: file, Offset: uint64(offset)}})
	check(t, err)
	t.Cleanup(l.stream.Close)
	return l
}

func (l *lab) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	if err := l.writer.Exec(t.Context(), fmt.Sprintf(format, args...)); err != nil {
		t.Fatalf("%.400s: %v", fmt.Sprintf(format, args...), err)
	}
}

// create makes a table of the key n and the column c.
func (l *lab) create(t *testing.T, definition string) *ddl.Table {
	t.Helper()
	l.tables++
	name := ddl.Name{Database: "d", Table: fmt.Sprint("t", l.tables)}
	statement := fmt.Sprintf("CREATE TABLE %s (n int AUTO_INCREMENT PRIMARY KEY, c %s)", name, definition)
	l.exec(t, "%s", statement)
	l.catalog.Apply(ddl.Session{}, statement)
	table := l.catalog.Table(name)
	if table == nil || table.Unknown != "" {
		t.Fatalf("%s gives the definition %+v", statement, table)
	}
	return table
}

func (l *lab) mapping(t *testing.T, table *ddl.Table, settings string) *Mapping {
	t.Helper()
	m, err := NewMapper(configure(t, settings), l.reader.Query, slog.New(slog.DiscardHandler)).Map(t.Context(), table.Name, &table.Columns[1])
	check(t, err)
	return m
}

func (l *lab) textCells(t *testing.T, table *ddl.Table, m *Mapping) (cells [][]byte) {
	t.Helper()
	check(t, l.reader.Query(t.Context(), fmt.Sprintf("SELECT %s FROM %s ORDER BY n", m.Select, table.Name), func(row [][]byte) error {
		cells = append(cells, bytes.Clone(row[0]))
		return nil
	}))
	return cells
}

// A change has the column's cells in one row of the log.
type change struct {
	before []byte
	after  binlog.Cell
}

// changes reads the table's next transaction.
func (l *lab) changes(t *testing.T, table *ddl.Table) (wire binlog.Column, changes []change) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		event, err := l.stream.Next()
		check(t, err)
		switch {
		case event.Kind == binlog.KindDrained:
			_, err = l.stream.Wait(time.Second)
			check(t, err)
		case event.Kind == binlog.KindCommit && changes != nil:
			return wire, changes
		case event.Kind == binlog.KindRows && event.Table.Name == table.Name.Table:
			event.Table.SetFraction(1, table.Columns[1].Scale)
			for wire = event.Table.Columns[1]; event.Rows.More(); {
				before, after, err := event.Rows.Next()
				check(t, err)
				c := change{after: binlog.Cell{Data: bytes.Clone(after[1].Data), State: after[1].State}}
				if before != nil {
					c.before = bytes.Clone(before[1].Data)
				}
				changes = append(changes, c)
			}
		}
	}
	t.Fatalf("the log has no rows of %s", table.Name)
	return wire, nil
}

func show(schema *envelope.Schema, v envelope.Value) string {
	switch v.Kind() {
	case envelope.KindNull:
		return "null"
	case envelope.KindBool:
		return fmt.Sprint(v.Bool())
	case envelope.KindInt:
		return fmt.Sprint(v.Int())
	case envelope.KindFloat:
		return fmt.Sprint(v.Float())
	case envelope.KindBytes:
		if schema.Type == envelope.TypeString {
			return v.Text()
		}
		return fmt.Sprintf("%x", v.Bytes())
	}
	var items []string
	for i, item := range v.Items() {
		of := schema.Elem
		if of == nil {
			of = schema.Fields[i].Schema
		}
		items = append(items, show(of, item))
	}
	return "(" + strings.Join(items, " ") + ")"
}
