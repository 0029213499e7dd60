package binlog

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// The tests take turns on one server of each flavor.
var servers = map[conn.Flavor]*localmysql.Server{}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, s := range servers {
		_ = s.Close()
	}
	os.Exit(code)
}

type fixture struct {
	*testing.T
	flavor conn.Flavor
	server *localmysql.Server
	db     *conn.Conn
	// from is the end of the log when the test began, or last called mark.
	from Position
}

var lastServerID atomic.Uint32

// newFixture gives a session on an empty database, d.
func newFixture(t *testing.T, flavor conn.Flavor) *fixture {
	t.Helper()
	if servers[flavor] == nil {
		opts := localmysql.Options{GTID: true, TLS: true, Settings: map[string]string{"max_allowed_packet": "1G"}}
		if flavor == conn.MariaDB {
			opts.Version = localmysql.MariaDB
		}
		s, err := localmysql.Start(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		servers[flavor] = s
	}
	f := &fixture{T: t, flavor: flavor, server: servers[flavor]}
	var err error
	if f.db, err = f.config().Dial(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.db.Close)
	f.exec("DROP DATABASE IF EXISTS d; CREATE DATABASE d; USE d; FLUSH BINARY LOGS")
	f.mark()
	return f
}

func onBoth(t *testing.T, test func(f *fixture)) {
	for _, flavor := range []conn.Flavor{conn.MySQL, conn.MariaDB} {
		t.Run(flavor.String(), func(t *testing.T) { test(newFixture(t, flavor)) })
	}
}

func (f *fixture) config() *conn.Config {
	return &conn.Config{Address: f.server.Addr(), User: "root", ServerID: 7000 + lastServerID.Add(1), Patience: time.Minute}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) exec(statements string) {
	f.Helper()
	for statement := range strings.SplitSeq(statements, ";") {
		if err := f.db.Exec(f.Context(), statement); err != nil {
			f.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// setGlobal holds until the test ends.
func (f *fixture) setGlobal(name, value string) {
	f.Helper()
	f.exec(fmt.Sprintf("SET GLOBAL %s = %s", name, value))
	f.Cleanup(func() { f.must(f.server.Exec(context.Background(), "SET GLOBAL "+name+" = DEFAULT")) })
}

func (f *fixture) end() Position {
	f.Helper()
	file, offset, err := f.server.Position(f.Context())
	f.must(err)
	return Position{file, uint64(offset)}
}

func (f *fixture) mark() { f.from = f.end() }

func (f *fixture) start(req Request) *Stream {
	f.Helper()
	req.Heartbeat = 20 * time.Millisecond
	s, err := Start(f.Context(), f.config(), req)
	f.must(err)
	f.Cleanup(s.Close)
	return s
}

// follow calls each for the events up to goal, or until the stream fails.
func follow(s *Stream, goal Position, each func(*Event)) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		e, err := s.Next()
		if err == nil && e.Kind == KindDrained {
			_, err = s.Wait(time.Second)
		} else if err == nil {
			if each(e); e.File == goal.File && e.End >= goal.Offset && (!e.Inner || e.Kind == KindCommit) {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("the stream is at %v, and has not reached %v", s.at, goal)
}

func (f *fixture) read(req Request, each func(*Event)) {
	f.Helper()
	s := f.start(req)
	f.must(follow(s, f.end(), each))
	s.Close()
}

// story tells the events that matter, briefly.
func (f *fixture) story(req Request) (lines []string) {
	f.Helper()
	f.read(req, func(e *Event) {
		if line := f.tell(e); line != "" {
			lines = append(lines, line)
		}
	})
	return lines
}

func (f *fixture) tell(e *Event) string {
	switch e.Kind {
	case KindCommit:
		return "commit"
	case KindRollback:
		return "rollback"
	case KindQuery:
		return string(e.Query.Text)
	case KindStatement:
		return "/* " + string(e.Text) + " */"
	case KindPrepare:
		return fmt.Sprint("prepare ", e.XID, " ", e.OnePhase)
	case KindRows:
		line := []string{"insert", "update", "delete"}[e.Rows.Op]
		for _, image := range f.images(e) {
			var cells []string
			for _, cell := range image {
				cells = append(cells, []string{string(cell.Data), "null", "absent", "diff"}[cell.State])
			}
			line += " (" + strings.Join(cells, ",") + ")"
		}
		return line
	}
	return ""
}

// images copies those of a rows event.
func (f *fixture) images(e *Event) (images [][]Cell) {
	f.Helper()
	for e.Rows.detach(); e.Rows.More(); {
		before, after, err := e.Rows.Next()
		f.must(err)
		for _, image := range [][]Cell{before, after} {
			if image != nil {
				images = append(images, slices.Clone(image))
			}
		}
	}
	return images
}

func (f *fixture) expect(got []string, want ...string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Errorf("got  %.300q\nwant %.300q", got, want)
	}
}

// detach lets the cells of the rows that are left outlast the event.
func (r *Rows) detach() {
	if r.inflate(); !r.zipped {
		r.rest = bytes.Clone(r.rest)
	}
}

// isComplete reports whether no image has an Absent cell.
func (r *Rows) isComplete() bool {
	n := len(r.table.Columns)
	return r.images[0].count == n && r.images[1].count == n
}
