package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

func (t *task) Tables() tabular.Tables { return t.reloads }

// reloadSource is the stream, as a [reload.Source].
type reloadSource struct{ s *streamer }

func (r reloadSource) Tables(ctx context.Context) (tables []reload.Table, err error) {
	list, err := r.s.listTables(ctx, r.s.catalog)
	underOtherName, covered := relatives(list.all, list.all, isPublished), relatives(list.all, list.captured, isPublished)
	for _, table := range list.captured {
		t := reload.Table{ID: table.id, Detail: table, Override: r.s.rules.SnapshotOverride(r.s.stamp.database, table.id)}
		switch {
		case table.published:
		case covered[table.oid]:
			continue // its rows appear under the name that its changes have
		case underOtherName[table.oid]:
			t.Unfit = fmt.Errorf("its changes come under the names of its partitions or its root; capture those, or change publish_via_partition_root in publication %s", r.s.publication)
		case !table.publishable:
			t.Unfit = fmt.Errorf("it is unlogged, so its changes would not arrive; run ALTER TABLE %s SET LOGGED", table.quoted())
		default:
			t.Unfit = fmt.Errorf("it is not in publication %s, so its changes would not arrive; run ALTER PUBLICATION %s ADD TABLE %s", r.s.publication, quoteName(r.s.publication), table.alone())
		}
		tables = append(tables, t)
	}
	return tables, err
}

func (reloadSource) Version(capture.TableID) any { return nil }

func (reloadSource) MayPass(err error) bool { return mayPass(err) }

// Block gives an incremental row no position, as Debezium does.
func (r reloadSource) Block(id capture.TableID, how reload.Manner) []envelope.Value {
	at := r.s.stamp
	at.micros, at.origin, at.originLSN = time.Now().UnixMicro(), envelope.Value{}, envelope.Value{}
	v := at.source(r.s.emitter, id, r.s.tracker.boundary)
	if how == reload.Incremental {
		v[sourceXID], v[sourceLSN], v[sourceXmin] = envelope.Value{}, envelope.Value{}, envelope.Value{}
	}
	return v
}

func (r reloadSource) Send(ctx context.Context) error {
	r.s.moved = true
	return r.s.send(ctx)
}

// stepReloads does what they have for the stream, unless that is in a transaction.
func (s *streamer) stepReloads(ctx context.Context) error {
	if !s.reloads.Due() || s.tracker.open {
		return nil
	}
	var at offsets.Commit
	if s.loadEnd == 0 && !s.tracker.inTransaction() && s.watch.isSettled() {
		at.Low = uint64(s.tracker.boundary)
	}
	return s.reloads.Step(ctx, at)
}

// showReloads comes just before the emitter gets an insert or an update.
func (s *streamer) showReloads(tb *table, c pgoutput.Change, before, after []envelope.Value) error {
	if s.tracker.current.kind == pgoutput.KindInsert {
		return s.reloads.SeeInsert(tb.events, after)
	}
	s.reloads.See(tb.events, before, after)
	s.reloads.SeeLacking(tb.events, after, before != nil, func() (at reload.Cursor) {
		for _, i := range tb.identifying() {
			at = append(at, string(keyText(c, i)))
		}
		return at
	})
	return nil
}

// identifying returns the columns that a reload finds a row by.
func (t *table) identifying() []int {
	if t.ownKey == nil || t.selection.Key == nil {
		return t.selection.Key
	}
	return t.ownKey
}
