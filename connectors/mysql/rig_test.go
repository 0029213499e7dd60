package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// The servers that the tests share, one test at a time.
const (
	byGTID     = "MySQL by GTID"
	byPosition = "MySQL by position"
	mariaDB    = "MariaDB"
)

var (
	serverOptions = map[string]localmysql.Options{byGTID: {GTID: true}, byPosition: {}, mariaDB: {Version: localmysql.MariaDB}}
	servers       = map[string]*localmysql.Server{}
)

func TestMain(m *testing.M) {
	code := m.Run()
	for _, s := range servers {
		_ = s.Close()
	}
	os.Exit(code)
}

// A rig is a server with an empty database named shop, and a connector's settings.
type rig struct {
	*testing.T
	server   *localmysql.Server
	settings map[string]string
}

func on(t *testing.T, test func(r *rig), kinds ...string) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			if servers[kind] == nil {
				servers[kind] = must(localmysql.Start(context.Background(), serverOptions[kind]))
			}
			test(newRig(t, servers[kind]))
		})
	}
}

func newRig(t *testing.T, server *localmysql.Server) *rig {
	r := &rig{T: t, server: server, settings: map[string]string{
		"database.hostname": "127.0.0.1", "database.port": strconv.Itoa(server.Port()), "database.user": "root",
		"database.server.id": "77", "topic.prefix": "p", "include.schema.changes": "false",
	}}
	if err := server.Exec(t.Context(), "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; CREATE TABLE shop.done (n int PRIMARY KEY)"); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) isMariaDB() bool { return r.server.Version() == localmysql.MariaDB }

// exec runs each argument in a session of its own.
func (r *rig) exec(sessions ...string) {
	r.Helper()
	for _, statements := range sessions {
		if err := r.server.Exec(r.Context(), "USE shop; "+statements); err != nil {
			r.Fatalf("%s: %v", statements, err)
		}
	}
}

func (r *rig) newTask() *task {
	c := forMySQL
	if r.isMariaDB() {
		c = forMariaDB
	}
	cfg, problems := c.settings().Parse(r.settings)
	t, more := c.newTask(cfg, slog.New(slog.DiscardHandler))
	return must(t, connect.Failure(append(problems, more...)))
}

// A checkpoint is what Kafka holds after a batch.
type checkpoint struct {
	offset offsets.Offset
	state  map[string][]byte
	lines  []string
	trail  format.Position
	epoch  int
}

// A sink is an output that keeps each record as a line of text.
type sink struct {
	// cut makes every batch full from the start.
	cut bool
	// refuses keeps the definition of table t out of the state.
	refuses bool
	// each is called after each batch, and can fail it.
	each func(*sink) error

	mu sync.Mutex
	checkpoint
	checkpoints []checkpoint
	waiting     error
}

func (s *sink) Offset(context.Context, offsets.Partition) (offsets.Offset, error) {
	return maps.Clone(s.offset), nil
}

var ballast = make([]byte, 0, 1<<20)

func (*sink) Meter(create func() connect.Meter) connect.Meter { return create() }

func (s *sink) NewBatch() *connect.Batch {
	b := &connect.Batch{}
	if s.cut {
		b.Arena.Keep(ballast)
	}
	return b
}

func (s *sink) Send(_ context.Context, b *connect.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Afresh {
		s.trail, s.epoch = format.Position{}, s.epoch+1
	}
	for _, span := range b.Spans {
		at := format.Position{Log: !span.Snapshot, Commit: span.Commit}
		if order := at.Compare(format.Position{Log: s.trail.Log, Commit: s.trail.Commit}); order < 0 || order == 0 && s.trail.Closed {
			return fmt.Errorf("the trail goes from %v to %v", s.trail, at)
		}
		s.trail, s.trail.Closed = at, span.Ends
	}
	for i := range b.Records {
		s.lines = append(s.lines, lineOf(&b.Records[i]))
	}
	if b.Offsets != nil {
		s.offset = b.Offsets[0].Offset
		c := s.checkpoint
		c.lines, c.state = slices.Clip(c.lines), maps.Clone(c.state)
		s.checkpoints = append(s.checkpoints, c)
	}
	if b.Stored != nil {
		b.Stored()
	}
	if s.each != nil {
		return s.each(s)
	}
	return nil
}

func (s *sink) Flush(context.Context) error                             { return nil }
func (s *sink) Identity() string                                        { return "test" }
func (s *sink) CheckOwned(context.Context) error                        { return nil }
func (s *sink) Written(context.Context, []envelope.Record) (int, error) { return 1, nil }
func (s *sink) State() connect.State                                    { return s }
func (s *sink) Read(context.Context) (map[string][]byte, error)         { return s.state, nil }
func (s *sink) Epoch() int64                                            { return int64(s.epoch) }
func (s *sink) Retention() time.Duration                                { return 0 }

func (s *sink) Report(waitingFor error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = waitingFor
}

func (s *sink) Write(_ context.Context, entries ...connect.StateEntry) error {
	for _, e := range entries {
		if s.refuses && strings.HasSuffix(e.Key, "/t") {
			return errors.New("refused")
		}
		if s.state[e.Key] = e.Value; e.Value == nil {
			delete(s.state, e.Key)
		}
	}
	return nil
}

var noise = regexp.MustCompile(`Struct|,?ts_[mun]s=\d+|source=Struct\{[^}]*\},`)

// lineOf gives the table and the value, without what differs from run to run.
func lineOf(rec *envelope.Record) string {
	name := strings.TrimPrefix(rec.Shape.Topic, "p.shop.")
	if rec.Shape.Value == nil {
		return name + " tombstone"
	}
	if i := rec.Shape.Value.FieldIndex("ddl"); i >= 0 {
		return "ddl " + rec.Value.Items()[i].Text()
	}
	return name + " " + noise.ReplaceAllString(string(must(must(textenc.PlanToString(rec.Shape.Value))([]byte{}, rec.Value))), "")
}

func (c checkpoint) sink() *sink {
	c.state = maps.Clone(c.state)
	if c.state == nil {
		c.state = map[string][]byte{}
	}
	return &sink{checkpoint: c}
}

// run runs a task until it fails, or what the sink holds is enough.
func (r *rig) run(s *sink, enough func(*sink) bool) error {
	ctx, stop := context.WithCancelCause(r.Context())
	defer stop(nil)
	ended := make(chan error, 1)
	go func() { ended <- r.newTask().Run(ctx, s) }()
	for deadline := time.Now().Add(time.Minute); ; {
		select {
		case err := <-ended:
			return err
		case <-time.After(2 * time.Millisecond):
		}
		s.mu.Lock()
		done, last := enough(s), s.lines[max(len(s.lines)-5, 0):]
		s.mu.Unlock()
		if done || time.Now().After(deadline) {
			// Not in good order, which would wait for the next read.
			stop(nil)
			if err := <-ended; !done {
				return fmt.Errorf("no end after %q", last)
			} else if !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		}
	}
}

// reaches is enough once the row that marks an end is published, and committed.
func reaches(n int) func(*sink) bool {
	return func(s *sink) bool {
		return s.offset != nil && s.offset[keyExactEvent] == nil && s.offset[keySnapshot] == nil && s.offset[keyLoadEnd] == nil &&
			slices.ContainsFunc(s.lines[max(len(s.lines)-3, 0):], func(l string) bool { return strings.HasPrefix(l, fmt.Sprintf("done {after={n=%d}", n)) })
	}
}

// start returns where a connector stands after its first start.
func (r *rig) start() checkpoint {
	r.Helper()
	s := checkpoint{}.sink()
	if err := r.run(s, func(s *sink) bool {
		return s.offset != nil && s.offset[keySnapshot] == nil && s.offset[keyLoadEnd] == nil
	}); err != nil {
		r.Fatal(err)
	}
	s.lines = nil
	return s.checkpoint
}

// catchUp runs a task up to a new mark.
func (r *rig) catchUp(s *sink, n int) []string {
	r.Helper()
	r.exec(fmt.Sprintf("INSERT INTO done VALUES (%d)", n))
	if err := r.run(s, reaches(n)); err != nil {
		r.Fatal(err)
	}
	return slices.DeleteFunc(slices.Clone(s.lines), func(l string) bool { return strings.HasPrefix(l, "done ") })
}

func (r *rig) expect(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// expectFailure runs a task that must fail for good, with a message that has the words.
func (r *rig) expectFailure(s *sink, words ...string) {
	r.Helper()
	err := r.run(s, func(*sink) bool { return false })
	for _, w := range words {
		if err == nil || is[*connect.TransientError](err) || !strings.Contains(err.Error(), w) {
			r.Fatalf("got %v, want a failure with %q", err, w)
		}
	}
}
