package mysql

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

func (t *task) Tables() tabular.Tables { return t.reloads }

// reloadSource is the stream, as a [reload.Source]. A table's version is the stream's
// definition of it, so that its rows have the schemas of its changes.
type reloadSource struct{ s *streamer }

func (r reloadSource) Tables(context.Context) (tables []reload.Table, err error) {
	for _, def := range r.s.definitions.catalog.Tables() {
		if ok, err := r.s.captures(def.Name); err != nil {
			return nil, err
		} else if !ok || def.Sequence || def.MaybeView {
			continue
		}
		t := reload.Table{ID: idOf(def.Name), Version: def, Override: r.s.rules.SnapshotOverride("", idOf(def.Name))}
		if !r.s.server.logs(def.Name.Database) {
			t.Unfit = fmt.Errorf("the binlog leaves out database %s, so its changes would not arrive; start the server with other binlog_do_db and binlog_ignore_db", def.Name.Database)
		} else if def.Unknown != "" {
			t.Unfit = fmt.Errorf("its definition is not known: %s; set snapshot.mode=recovery", def.Unknown)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (r reloadSource) Version(id capture.TableID) any {
	return r.s.definitions.catalog.Table(nameOf(id))
}

func (reloadSource) MayPass(err error) bool { return mayPass(err) }

// Block tells of the latest event, as Debezium's does.
func (r reloadSource) Block(id capture.TableID, how reload.Manner) []envelope.Value {
	r.s.stamp.gtid.value(r.s.emitter.Arena()) // so that the batch has one copy
	at := r.s.stamp
	if at.micros, at.query = time.Now().UnixMicro(), (text{}); at.at.File == "" {
		at.at = r.s.tracker.Position
	}
	if how == reload.Blocking {
		at.thread = envelope.Value{}
	}
	return r.s.source(&at, nameOf(id))
}

func (r reloadSource) Send(ctx context.Context) error {
	r.s.moved = true
	return r.s.send(ctx)
}

// stepReloads does what they have for the stream, unless that is in a transaction.
func (s *streamer) stepReloads(ctx context.Context) (err error) {
	if !s.reloads.Due() || s.tracker.open {
		return nil
	}
	var at offsets.Commit
	if s.loadEnd.File == "" && !s.tracker.partial {
		if at, err = commitAt(s.lineage.generation, s.tracker.Position); err != nil {
			return err
		}
	}
	return s.reloads.Step(ctx, at)
}
