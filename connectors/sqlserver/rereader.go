package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/mstypes"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A rereader is a [reload.Reader]. Its streamer is its own, with a connection and plans, and never runs.
type rereader struct {
	streamer
	name   string
	plan   *plan
	layout reload.Layout
	order  []mstypes.Column
	opened int64
}

func (r reloadSource) Open(ctx context.Context, t reload.Table, surrogate string) (reload.Reader, error) {
	own, _ := newReader(r.s.cfg, t.ID.Database, slog.New(slog.DiscardHandler)) // the stream has told all that it would
	if err := own.open(ctx); err != nil {
		return nil, err
	}
	own.emitter = own.rules.NewDetachedEmitter()
	reader := &rereader{name: tsql.Name(t.ID.Schema, t.ID.Name), opened: time.Now().UnixMicro()}
	reader.reader = own
	if err := reader.prepare(ctx, t, surrogate); err != nil {
		own.db.Close()
		return nil, err
	}
	own.log = r.s.log
	return reader, nil
}

func (r *rereader) prepare(ctx context.Context, t reload.Table, surrogate string) error {
	detail := t.Detail.(reloadable)
	objects := []int64{detail.object}
	if detail.instance != nil {
		objects = append(objects, detail.instance.id)
	}
	catalog, err := r.readCatalog(ctx, detail.instance != nil, objects...)
	if err == nil {
		err = r.db.Exec(ctx, tsql.YieldInDeadlocks)
	}
	if err != nil {
		return err
	}
	today := catalog.today(detail.object, detail.instance)
	if len(today.columns) == 0 {
		return errors.New("it has no captured column that the login can see")
	}
	if r.plan, err = r.reader.plan(t.ID, today); err != nil {
		return err
	}
	var order []string
	for _, c := range r.plan.columns {
		if c.inKey {
			order = append(order, c.Name)
		}
	}
	if order != nil && today.key != nil {
		order = today.key
	}
	l := &r.layout
	l.Emitter, l.Events = r.emitter, r.plan.events
	for _, name := range order {
		slot := -1 // the log has no computed value
		if i := today.index(name); !today.columns[i].Computed {
			slot = r.plan.events.Slot(i)
		}
		l.OwnKey = append(l.OwnKey, slot)
	}
	if l.Surrogate = surrogate != "" && order != nil; l.Surrogate {
		order = append([]string{surrogate}, order...)
	}
	for _, name := range order {
		if today.index(name) < 0 {
			return fmt.Errorf("it has no captured column %s to be the surrogate key", name)
		}
		c := today.columns[today.index(name)].Column
		r.order = append(r.order, c)
		l.Order = append(l.Order, reload.Column{Name: name, Type: c.Type.Name + c.Type.Collation, SQL: "c." + tsql.Name(name), Nullable: c.Nullable,
			Literal: func(value string) (string, error) { return exactLiteral(c.Type, value, r.database.collation) }})
	}
	return nil
}

// exactLiteral refuses text that would sort elsewhere than its row does, since rows would
// be skipped.
func exactLiteral(t mstypes.Type, value, collation string) (string, error) {
	if !t.IsExact(value) {
		return "", errors.New("it has a character that cannot be sent back exactly; correct the row, or ask for a blocking reload")
	}
	return t.Literal(value, collation)
}

func (r *rereader) Layout() *reload.Layout { return &r.layout }
func (r *rereader) Close()                 { r.db.Close() }

func (r *rereader) Block() []envelope.Value { return r.source(r.plan.events.ID, r.opened, key{}, 0) }

func (r *rereader) Count(ctx context.Context, q reload.Query) (int64, error) {
	clauses, err := q.Clauses(&r.layout)
	if err != nil {
		return 0, err
	}
	row, err := r.db.First(ctx, tsql.Count(r.name, clauses))
	if row == nil {
		return 0, r.withGrant(err, r.name)
	}
	return row.Int(0), err
}

func (r *rereader) Read(ctx context.Context, q reload.Query, each func(reload.Row) error) error {
	query, order := q.Statement, r.order
	if query != "" {
		order = nil
	} else {
		clauses, err := q.Clauses(&r.layout)
		if err != nil {
			return err
		}
		var selected []tsql.Column
		for _, c := range order {
			selected = append(selected, tsql.Column{Name: c.Name, AsText: c.Type.NeedsCast()})
		}
		query = tsql.Chunk(r.name, append(selected, r.plan.selected...), q.Limit, clauses)
	}
	told := time.AfterFunc(5*time.Second, func() { q.Wait("its query has not ended, as when a transaction holds one of its rows") })
	defer told.Stop()
	fields, cells := make([]int, len(r.plan.columns)), make(conn.Row, len(r.plan.columns))
	err := r.db.Scan(ctx, query, func(names []string) error { return findFields(r.plan.columns, fields, names, "its statement") }, func(selected conn.Row) (err error) {
		if told.Reset(5 * time.Second); !q.Wants() {
			return nil
		}
		row := reload.Row{Table: r.plan.events}
		for i, c := range order {
			row.At = append(row.At, c.Type.Cursor(selected[i]))
		}
		for i, field := range fields {
			if field >= 0 {
				cells[i] = selected[field]
			}
		}
		if row.Values, err = r.plan.decode(r.emitter, cells); r.tolerate(err) != nil {
			return err
		}
		return each(row)
	})
	if over, ok := errors.AsType[startOver](err); ok { // a value of another type, which no new connection cures
		return over.error
	}
	return r.withGrant(err, r.name)
}

// Mark waits for the capture job, which trails the data, to pass the present: to capture
// a later transaction, or to begin a scan that finds nothing.
func (r *rereader) Mark(ctx context.Context) (offsets.Commit, error) {
	const longestPause = 250 * time.Millisecond
	now, err := r.readClock(ctx)
	until := now.now.Add(clockSlack).UnixMicro()
	r.job = job{hidden: r.job.hidden}
	for pause := 5 * time.Millisecond; err == nil; pause = min(2*pause, longestPause) {
		var scan *logScan
		if scan, err = r.lastScan(ctx); err != nil {
			break
		}
		r.job.noteScan(scan, now, until)
		// After the scans, so that the head has all that the job had found by then.
		if r.head, err = r.readHead(ctx); err == nil && (r.job.caughtUp || r.head.micros(r.head.at) > until) {
			return r.head.lsn.next().commit(), nil
		} else if err == nil {
			err = capture.Sleep(ctx, pause)
		}
	}
	return offsets.Commit{}, err
}
