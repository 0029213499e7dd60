package sqlserver

import (
	"context"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

func (r *reader) Tables() tabular.Tables { return r.reloads }

// reloadSource is the stream, as a [reload.Source]. A table's version is the plan of the
// feed that its changes now come by.
type reloadSource struct{ s *streamer }

// A reloadable is a table's object, and the capture instance whose columns its events have.
type reloadable struct {
	object   int64
	instance *instance
}

// Tables asks the server, since an idle stream does not notice an instance that is new.
func (r reloadSource) Tables(ctx context.Context) (tables []reload.Table, err error) {
	s := r.s
	names, err := s.readNames(ctx, everything)
	if err != nil {
		return nil, err
	}
	list, err := s.listInstances(ctx, everything)
	if err != nil {
		return nil, err
	}
	newest := newestOf(list)
	for object, id := range names {
		if known := s.tables[object]; known != nil {
			id = known.id
		}
		if ok, err := s.captures(id); err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		t, detail := reload.Table{ID: id, Version: (*plan)(nil), Override: s.rules.SnapshotOverride(id.Database, id)}, reloadable{object, newest[object]}
		if f := s.currentFeed(s.tables[object]); detail.instance == nil {
			t.Unfit = fmt.Errorf("it has no capture instance, so its changes would not arrive; run in database %s: %s", id.Database, enableTable(id))
		} else if f != nil {
			t.Version, detail.instance = f.plan, new(f.instance)
		}
		t.Detail = detail
		tables = append(tables, t)
	}
	return tables, nil
}

// currentFeed returns nil if a table has none.
func (s *streamer) currentFeed(t *table) *feed {
	for _, f := range t.feedsOrNone() {
		if !f.endsBy(s.next) {
			return f
		}
	}
	return nil
}

func (r reloadSource) Version(id capture.TableID) any {
	for _, f := range r.s.feeds {
		if f.table.id == id && f == r.s.currentFeed(f.table) {
			return f.plan
		}
	}
	return (*plan)(nil)
}

func (reloadSource) MayPass(err error) bool { return mayPass(err) }

func (r reloadSource) Block(id capture.TableID, _ reload.Manner) []envelope.Value {
	return r.s.source(id, time.Now().UnixMicro(), r.s.lastOrReached(), r.s.serial)
}

func (r reloadSource) Send(ctx context.Context) error {
	r.s.moved = true
	return r.s.send(ctx)
}

// stepReloads does what they have for the stream, unless that is in a transaction.
func (s *streamer) stepReloads(ctx context.Context) error {
	if !s.reloads.Due() || s.tx.open {
		return nil
	}
	var at offsets.Commit
	if !s.load.isOpen() && !s.partial {
		at = s.next.commit()
	}
	return s.reloads.Step(ctx, at)
}
