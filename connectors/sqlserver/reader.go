package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A reader is one attempt to capture one database.
type reader struct {
	cfg          connect.Config
	log          *slog.Logger
	mode         capture.Mode
	reading      tsql.Reading
	rules        *capture.Rules
	instances    capture.Filter
	schemaEvents *envelope.Shape
	warned       map[string]bool
	reloads      *reload.Engine

	out      connect.Output
	emitter  *capture.Emitter
	db       *conn.Conn
	database database
	definitions
	// tables has nil for one that is not captured.
	tables map[int64]*table
	feeds  []*feed // those that are still needed
	load   load
	watch  *watch // nil without ddl.events
}

func newReader(cfg connect.Config, name string, log *slog.Logger) (*reader, []connect.Problem) {
	r := &reader{
		cfg: cfg, log: log, mode: modeOf(cfg), reading: readingOf(cfg), database: database{name: name}, warned: map[string]bool{},
		tables: map[int64]*table{}, definitions: definitions{known: map[capture.TableID]*definition{}},
	}
	var problems [5][]connect.Problem
	r.rules, problems[0] = capture.NewRules(cfg, connectorName, log)
	r.instances, problems[1] = instanceLists.Get(cfg)
	r.history, problems[2] = schemahistory.NewTopic[place, definition](cfg)
	lists := reload.ListsOf(r.rules)
	lists.Database = name
	r.reloads, problems[3] = reload.New(cfg, lists, log)
	problems[4] = conn.CheckLogin(cfg)
	r.schemaEvents = r.rules.SchemaChangeShape(sourceBlock)
	return r, slices.Concat(problems[:]...)
}

func (r *reader) Trail() (string, offsets.Partition) {
	prefix := capture.TopicPrefix.Get(r.cfg)
	return prefix, offsets.Partition{"server": prefix, "database": r.database.name}
}

// A startOver is a condition that the next attempt may not meet.
type startOver struct{ error }

func (e startOver) Unwrap() error { return e.error }

func (r *reader) Run(ctx context.Context, out connect.Output) error {
	r.out, r.emitter = out, r.rules.NewEmitter(out)
	defer r.emitter.Close()
	r.emitter.KeepKeyChangesWhole() // Debezium skips by the operation in the change table
	metrics := r.emitter.Metrics()
	metrics.Label("task", taskID.Get(r.cfg))
	metrics.Label("database", r.database.name)
	metrics.Value(jobStopped)
	err := r.run(ctx)
	if err == nil {
		return nil
	}
	_, isGap := errors.AsType[gap](err)
	if err = fmt.Errorf("database %s: %w", r.database.name, err); mayPass(err) || isGap && (r.mode.Recovers || r.mode.Always) {
		return capture.Transient(r.cfg, err)
	}
	return err
}

func (r *reader) run(ctx context.Context) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	defer r.db.Close()
	if r.history != nil {
		defer r.history.Close()
	}
	_, partition := r.Trail()
	r.emitter.SetSource(capture.Source{Partition: partition, Describe: describe, Prepare: r.prepareBatch, Exec: r.runHeartbeatQuery})
	offset, err := r.out.Offset(ctx, partition)
	if err != nil {
		return err
	}
	stored, err := parseOffset(offset, r.reading)
	if err != nil {
		return fmt.Errorf("%w; stop the connector, and change or delete its offsets", err)
	}
	if err := errors.Join(r.emitter.ResumeOrder(offset), r.reloads.Restore(offset)); err != nil {
		return err
	}
	if err := r.loadDefinitions(ctx, stored); err != nil {
		return err
	}
	start, err := r.decide(ctx, stored)
	if err != nil {
		return err
	}
	from := start.resume
	if from == nil {
		offset = nil
	}
	if err := r.startWatch(ctx, offset); err != nil {
		return err
	}
	if from != nil && !start.rows {
		r.load, err = from.load, r.openTrail(ctx, start.afresh)
	} else {
		from, err = r.snapshot(ctx, start)
	}
	if err != nil {
		return err
	} else if r.mode.Streams {
		return r.stream(ctx, from)
	}
	if r.out.Report(nil); !r.load.isOpen() {
		return nil
	}
	r.endLoad(from.next)
	return r.emitter.SendAt(ctx, snapshotOffset(from.next, true))
}

// A start is how a reader begins.
type start struct {
	// rows is set if the tables are read.
	rows bool
	// resume is where the stream goes on. If it is nil, the stream starts at the head.
	resume *storedOffset
	// afresh is set if readers of the trail cannot go on from where they are.
	afresh bool
}

func (r *reader) decide(ctx context.Context, o *storedOffset) (start, error) {
	m := r.mode
	fresh := start{rows: m.Snapshots, afresh: true}
	switch {
	case o == nil && snapshotMode.Get(r.cfg) == "recovery":
		return start{}, errors.New("snapshot.mode=recovery goes on from an offset, and the connector has none; set it to initial or no_data")
	case o == nil, !m.Streams && (o.snapshotting || m.Always):
		return fresh, nil
	case o.snapshotting && !m.Snapshots:
		r.log.Warn("The connector stopped during its snapshot, and snapshot.mode now allows none, so the topics lack rows")
		return fresh, nil
	case !m.Streams:
		return start{resume: o}, nil
	}
	err := r.resume(ctx, o.position)
	if lost, ok := errors.AsType[gap](err); ok && (m.Recovers || m.Always || o.snapshotting) {
		if fresh.rows {
			r.log.Warn("Reading the tables again. Rows that were deleted meanwhile stay in the topics", "because", string(lost))
		} else {
			r.log.Warn("Going on as the settings ask, although changes have been missed", "because", string(lost))
		}
		return fresh, nil
	}
	// A snapshot keeps the offset's position too: only the stream from there has the
	// deletes of rows that were published before.
	next := start{rows: o.snapshotting || m.Always, resume: o, afresh: m.Always && !o.snapshotting || o.reordered}
	if next.afresh {
		o.position, o.load = o.whole(), load{}
	}
	return next, err
}

// resume makes sure that the server has all that follows a position.
func (r *reader) resume(ctx context.Context, p position) error {
	h, list, err := r.survey(ctx)
	if err == nil {
		err = r.checkHead(h, p.next)
	}
	if err == nil {
		_, err = r.admitAll(ctx)
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, list, p.next)
}

// checkHead refuses a log that ends before the position, as after a restore or a forced
// failover. Its new changes would be skipped until it had grown that far again.
func (r *reader) checkHead(h head, next lsn) error {
	if !h.lsn.next().isBefore(next) {
		return nil
	}
	why := fmt.Sprintf("the offset is at %v, and the database has captured only up to %v", next.previous(), h.lsn)
	if r.database.isReadOnly {
		return startOver{errors.New("waiting for the replica to catch up: " + why)}
	}
	return gap(why + ", as after a restore, a forced failover, or enabling CDC anew")
}

// admitAll returns the names of all tables, captured or not.
func (r *reader) admitAll(ctx context.Context) (map[int64]capture.TableID, error) {
	names, err := r.readNames(ctx, everything)
	if err == nil {
		err = r.admit(names)
	}
	if err != nil {
		return nil, err
	}
	n := 0
	for _, t := range r.tables {
		if t != nil {
			n++
		}
	}
	return names, r.rules.CheckTableCount(n)
}

func (r *reader) prepareBatch(ctx context.Context, offset offsets.Offset) error {
	if r.watch != nil {
		if err := r.watch.book.Secure(ctx, r.out.State(), offset); err != nil {
			return err
		}
	}
	if offset == nil || r.failed != nil {
		return r.failed // the batch would go without the offset that it has lost
	}
	r.reloads.Stamp(offset)
	if offset[keyDefinitions] = max(r.stamp, stampOfNothing); r.load.until != 0 {
		offset[keyLoadTime] = r.load.until
	} else if !r.load.end.isZero() {
		offset[keyLoadEnd] = r.load.end.String()
	}
	return r.secure(ctx, r.out)
}

func (r *reader) runHeartbeatQuery(ctx context.Context, query string) (fatal bool, err error) {
	err = r.db.Exec(ctx, query)
	return !conn.Refused(err) || conn.Has(err, conn.InvalidObject), err
}

func (r *reader) tolerate(err error) error {
	return r.emitter.Tolerate(err, capture.ProcessingFailures.Get(r.cfg))
}

func (r *reader) warnOnce(message string, args ...any) {
	if id := message + fmt.Sprintln(args...); !r.warned[id] {
		r.warned[id] = true
		r.log.Warn(message, args...)
	}
}

// A load is a snapshot, and the transactions by which the stream catches up with what it
// has read. The capture job trails the data, so no LSN tells how far that is. Its time does.
type load struct {
	// until is the server's time, in microseconds, by which all that it shows had committed.
	until int64
	// end takes its place once the stream has come to a later time: the first LSN after the load.
	end lsn
}

func (l load) isOpen() bool { return l != load{} }

func (r *reader) endLoad(next lsn) {
	r.emitter.EndLoad(next.previous().commit(), time.Now().UnixMicro())
	r.load = load{}
}
