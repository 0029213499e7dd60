package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A task is one attempt to capture the server.
type task struct {
	cfg                connect.Config
	log                *slog.Logger
	flavor             conn.Flavor // of the connector
	mode               mode
	partition          offsets.Partition
	rules              *capture.Rules
	databases, sources capture.Filter
	sourceBlock        *envelope.Schema
	schemaEvents       *envelope.Shape
	reloads            *reload.Engine

	out         connect.Output
	emitter     *capture.Emitter
	dialer      *conn.Config
	db          *conn.Conn
	types       *mytypes.Mapper
	server      *server
	definitions definitions
	lineage     lineage
	loadEnd     binlog.Position // as in [storedOffset]
	need        need
}

func (t *task) Trail() (string, offsets.Partition) {
	return capture.TopicPrefix.Get(t.cfg), t.partition
}

func (t *task) Run(ctx context.Context, out connect.Output) error {
	t.attach(out)
	defer t.emitter.Close()
	err := t.run(ctx)
	if err != nil && !is[*connect.TransientError](err) && mayPass(err) {
		return capture.Transient(t.cfg, err)
	}
	return err
}

func (t *task) run(ctx context.Context) error {
	offset, err := t.out.Offset(ctx, t.partition)
	if err != nil {
		return err
	}
	stored, err := t.parseOffset(offset)
	if err != nil {
		return fmt.Errorf("%w; stop the connector, and change or delete its offsets", err)
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	defer t.close()
	if t.server, err = t.inspect(ctx); err == nil && t.mode.Streams {
		err = t.server.check()
	}
	if err != nil {
		return err
	}
	t.startMetrics(stored)
	start, err := t.mode.decide(stored, t.server)
	if err != nil {
		return err
	}
	if start.resume != nil && !t.mode.Streams {
		return t.finishLoad(ctx, stored, offset)
	}
	if err := t.loadDefinitions(ctx, stored, &start); err != nil {
		return err
	}
	if err := t.placeEvents(ctx, offset, stored, start); err != nil {
		return err
	}
	if err := t.startDDL(ctx); err != nil {
		return err
	}
	return t.capture(ctx, start)
}

// placeEvents tells the emitter how the server's log relates to what has been published.
func (t *task) placeEvents(ctx context.Context, offset offsets.Offset, stored *storedOffset, start start) error {
	log := capture.Log{ID: t.server.identity, Restarted: start.resume == nil || start.resume.generation != stored.generation}
	if start.resume != nil {
		log.Failovers = start.resume.generation
	}
	if end, err := commitAt(log.Failovers, t.server.end.Position); err == nil { // the stream will meet the error
		t.emitter.Overlap(end)
	}
	if err := errors.Join(t.emitter.ResumeOrder(offset), t.reloads.Restore(offset)); err != nil {
		return err
	}
	return t.emitter.FollowLog(ctx, log)
}

// placeRows puts a snapshot's rows before all that a stream from a position brings.
func (t *task) placeRows(first position) error {
	// With no lock, a transaction that was still committing lies earlier in the file.
	if first.gtids != nil && !t.server.MariaDB && lockingMode[t.flavor].Get(t.cfg) == "none" {
		first.Offset = 0
	}
	first.Offset = max(first.Offset, 1) - 1
	at, err := commitAt(t.lineage.generation, first.Position)
	t.emitter.ReadAt(at)
	return err
}

func (t *task) capture(ctx context.Context, start start) (err error) {
	if start.warning != "" {
		t.log.Warn(start.warning)
	}
	from := start.resume
	if t.lineage.identity = t.server.identity; from != nil {
		t.lineage.generation, t.loadEnd = from.generation, from.loadEnd
	}
	if from != nil && !start.rows {
		err = t.openTrail(ctx, start.afresh)
	} else {
		from, err = t.snapshot(ctx, start)
	}
	switch {
	case err != nil:
		return err
	case !t.mode.Streams:
		from.lineage, from.loadEnd = t.lineage, t.loadEnd
		return t.finishLoad(ctx, from, t.lineage.offsetAt(from.position, from.micros, 0))
	}
	if err := t.warnOfCascades(ctx); err != nil {
		return err
	}
	return t.stream(ctx, from)
}

// finishLoad ends the load of a connector that does not stream.
func (t *task) finishLoad(ctx context.Context, o *storedOffset, offset offsets.Offset) error {
	if t.out.Report(nil); o.loadEnd.File == "" {
		return nil
	}
	t.lineage, t.loadEnd = o.lineage, o.loadEnd
	delete(offset, keyLoadFile)
	delete(offset, keyLoadEnd)
	if err := t.endLoad(); err != nil {
		return err
	}
	return t.emitter.SendAt(ctx, offset)
}

// endLoad tells the trail that the stream has reached the snapshot's place. The
// next transaction may start right there.
func (t *task) endLoad() error {
	t.loadEnd.Offset--
	at, err := commitAt(t.lineage.generation, t.loadEnd)
	if err == nil {
		t.emitter.EndLoad(at, time.Now().UnixMicro())
	}
	t.loadEnd = binlog.Position{}
	return err
}

func (t *task) open(ctx context.Context) (err error) {
	if t.dialer, err = conn.NewConfig(t.flavor, t.cfg); err != nil {
		return err
	}
	if t.db, err = t.dial(ctx); err != nil {
		return err
	}
	t.types = mytypes.NewMapper(t.cfg, t.db.Query, t.log)
	return nil
}

// dial opens a session that shows definitions and values in the forms that are read here.
func (t *task) dial(ctx context.Context) (*conn.Conn, error) {
	db, err := t.dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	setup := mytypes.SessionSQL + ", sql_quote_show_create = 1"
	if db.Server.Flavor == conn.MySQL && db.Server.Number >= 80030 {
		setup += ", show_gipk_in_create_table_and_information_schema = 1"
	}
	if err := db.Exec(ctx, setup); err != nil {
		db.Close()
		return nil, fmt.Errorf("set up the session: %w", err)
	}
	return db, nil
}

func (t *task) close() {
	if t.db.Close(); t.definitions.topic != nil {
		t.definitions.topic.Close()
	}
}

func (t *task) attach(out connect.Output) {
	t.out, t.emitter = out, t.rules.NewEmitter(out)
	t.emitter.SetSource(capture.Source{Partition: t.partition, Describe: describe, Prepare: t.prepareBatch, Exec: t.runHeartbeatQuery})
}

func (t *task) prepareBatch(ctx context.Context, offset offsets.Offset) error {
	if err := t.definitions.failed; err != nil || offset == nil {
		return err // the batch would go without the offset that it has lost
	}
	if t.reloads.Stamp(offset); t.loadEnd.File != "" {
		offset[keyLoadFile], offset[keyLoadEnd] = t.loadEnd.File, int64(t.loadEnd.Offset)
	}
	// Only after the definitions, which a start from this offset will need.
	stored, err := t.definitions.secure(ctx, t.out, offset)
	t.emitter.Batch().Stored = t.need.advanceWith(stored, offset)
	return err
}

func (t *task) runHeartbeatQuery(ctx context.Context, query string) (fatal bool, err error) {
	err = t.db.Exec(ctx, query)
	return !is[*conn.Error](err) || conn.HasCode(err, conn.CodeDatabaseDenied, conn.CodeUnknownDatabase, conn.CodeUnknownTable, conn.CodeTableDenied), err
}

// tolerate returns nil for a change that the settings allow to be left out.
func (t *task) tolerate(cause error) error {
	err := t.emitter.Tolerate(cause, failureMode(t.cfg))
	if cause != nil && err == nil {
		t.count(skippedEvents)
	}
	return err
}
