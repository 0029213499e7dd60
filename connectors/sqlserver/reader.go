package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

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
		if err := r.watch.book.Secure(ctx, offset); err != nil {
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
	return r.secure(ctx)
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
