package tds_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"golang.org/x/tools/txtar"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// TestScripts runs each part of a script in the session that it names. A line is a
// batch, and the lines after it that start with "> " are what it must give. The
// expectations come from Microsoft's documentation, so they are for a real server too.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			db, sessions := testbed.SharedSQLServer(t).NewDatabase(t), map[string]*sql.Conn{}
			for _, part := range script.Files {
				if part.Name == "captured" {
					db.AwaitCaptured(t)
					continue
				}
				if sessions[part.Name] == nil {
					sessions[part.Name] = connect(t, db, part.Name)
				}
				for step := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(string(part.Data)), "\n> ", "\r"), "\n") {
					batch, want, _ := strings.Cut(step, "\r")
					if got := run(t.Context(), sessions[part.Name], batch); got != want {
						t.Errorf("%s\n got: %q\nwant: %q", batch, got, want)
					}
				}
			}
		})
	}
}

// connect gives the session "reader" a login that has no rights at first, and any other sa.
func connect(t *testing.T, db *testbed.SQLServerDatabase, name string) *sql.Conn {
	if name != "reader" {
		return db.Connect(t)
	}
	db.Server.CreateLogin(t, name)
	db.Exec(t, "CREATE USER reader FOR LOGIN reader")
	conn, err := open(t, db.URL(name)).Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func open(t *testing.T, url string) *sql.DB {
	pool, err := sql.Open("sqlserver", url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

func run(ctx context.Context, q querier, batch string, args ...any) string {
	lines, err := rowsOf(ctx, q, batch, args)
	if failure, ok := errors.AsType[mssql.Error](err); ok {
		return fmt.Sprint("error ", failure.Number)
	} else if err != nil {
		return err.Error()
	}
	return strings.Join(lines, "\r")
}

func rowsOf(ctx context.Context, q querier, batch string, args []any) (lines []string, err error) {
	rows, err := q.QueryContext(ctx, batch, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		columns, _ := rows.ColumnTypes()
		row := make([]any, len(columns))
		for i := range row {
			row[i] = new(any)
		}
		if err := rows.Scan(row...); err != nil {
			return nil, err
		}
		var texts []string
		for i, c := range columns {
			texts = append(texts, text(*row[i].(*any), c.DatabaseTypeName()))
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines, rows.Err()
}

func text(v any, typeName string) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case []byte:
		if typeName == "DECIMAL" || strings.HasSuffix(typeName, "MONEY") {
			return string(v)
		}
		return fmt.Sprintf("0x%X", v)
	}
	return fmt.Sprint(v)
}

func expect(t *testing.T, q querier, batch, want string, args ...any) {
	t.Helper()
	if got := run(t.Context(), q, batch, args...); !strings.Contains(got, want) {
		t.Errorf("%s: got %.200q, want %.200q", batch, got, want)
	}
}

func TestParameters(t *testing.T) {
	conn, long := testbed.SharedSQLServer(t).NewDatabase(t).Connect(t), strings.Repeat("é☃", 9000)
	at := time.Date(2024, 2, 29, 1, 2, 3, 456700, time.FixedZone("", -90*60))
	expect(t, conn, "SELECT @p1, @p2, @p3, @p4, @p5, @p6, @p7, @p8", "-7|true|1.5|0x00FF|2024-02-29T01:02:03.0004567-01:30|NULL|é|"+long,
		-7, true, 1.5, []byte{0, 255}, at, nil, mssql.VarChar("\xe9"), long)
}

func TestWaitsForLocks(t *testing.T) {
	db := testbed.SharedSQLServer(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")
	a, b := db.Connect(t), db.Connect(t)
	expect(t, a, "BEGIN TRAN; UPDATE t SET n = 1 WHERE id = 1", "")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if got := run(ctx, db.Connect(t), "SELECT n FROM t"); got != context.DeadlineExceeded.Error() {
		t.Errorf("a read of a locked row gave %q", got)
	}

	expect(t, b, "BEGIN TRAN; UPDATE t SET n = 2 WHERE id = 2", "")
	first := make(chan string)
	go func() { first <- run(t.Context(), a, "UPDATE t SET n = 1 WHERE id = 2; COMMIT") }()
	if got := run(t.Context(), b, "UPDATE t SET n = 2 WHERE id = 1; COMMIT") + <-first; got != "error 1205" {
		t.Errorf("a deadlock gave %q, want one victim", got)
	}
	expect(t, db.Connect(t), "SELECT COUNT(DISTINCT n) FROM t", "1")
}

func TestTLS(t *testing.T) {
	server := testbed.StartSQLServer(t, testbed.SQLServerOptions{TLS: true})
	with := func(s *testbed.SQLServer, options string) *sql.DB {
		return open(t, strings.Replace(s.Database("master").URL("sa"), "encrypt=disable", options, 1))
	}
	expect(t, with(server, "encrypt=true&certificate="+asPEM(t, server.Authority.CertFile)), "SELECT 'all'", "all")
	expect(t, with(server, "encrypt=false&TrustServerCertificate=true"), "SELECT 'the login'", "the login")
	expect(t, with(server, "encrypt=true"), "SELECT 1", "unknown authority")
	expect(t, with(testbed.StartSQLServer(t, testbed.SQLServerOptions{}), "encrypt=true"), "SELECT 1", "does not support encryption")
}

func TestReplicaAndAzure(t *testing.T) {
	server := testbed.StartSQLServer(t, testbed.SQLServerOptions{Azure: true})
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE t (id int)")
	primary, replica := db.Connect(t), server.StartReplica(t).Database(db.Name).Connect(t)
	expect(t, primary, "SELECT name FROM master.sys.databases", "error 40515")
	expect(t, replica, "SELECT CAST(SERVERPROPERTY('EngineEdition') AS int), DATABASEPROPERTYEX(DB_NAME(), 'Updateability')", "5|READ_ONLY")
	expect(t, replica, "INSERT INTO t VALUES (1)", "error 3906")
	expect(t, replica, "BEGIN TRAN; SELECT COUNT(*) FROM t", "0")
	db.Exec(t, "INSERT INTO t VALUES (1)")
	expect(t, replica, "SELECT COUNT(*) FROM t; COMMIT", "0")
	expect(t, replica, "SELECT COUNT(*) FROM t", "1")
}

// complaints is a test that notes its errors.
type complaints struct {
	*testing.T
	list []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.list = append(c.list, fmt.Sprintf(format, args...))
}

func TestUnknownStatementsFailTheTest(t *testing.T) {
	statements := []string{
		"SELECT 1 LIMIT 1", "SELECT nothing FROM sys.tables", "SELECT * FROM sys.nothing", "SELECT SOUNDEX('a')", "EXEC sp_who", "CHECKPOINT",
		"SELECT * FROM (SELECT name FROM sys.tables ORDER BY name) AS t", "SELECT name, COUNT(*) FROM sys.tables", "SET FMTONLY ON",
	}
	var inner complaints
	t.Run("client", func(t *testing.T) {
		inner.T = t
		conn := testbed.StartSQLServer(&inner, testbed.SQLServerOptions{}).Database("master").Connect(t)
		for _, statement := range statements {
			expect(t, conn, statement, "error 59999")
		}
	})
	if len(inner.list) != len(statements) {
		t.Errorf("the testbed reported %q", inner.list)
	}
}

// asPEM gives a certificate the extension by which the driver knows its format.
func asPEM(t *testing.T, path string) string {
	link := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	return link
}
