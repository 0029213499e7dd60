package sqlserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/internal/statetopic"
)

const (
	definitionVersion = 1
	definitionPrefix  = "definition/"
	// anyInstance is for a description of Debezium's, which does not say whose it is.
	anyInstance = -1
)

// A definition is what a restart must know of a table that the server no longer tells.
type definition struct {
	Version int `json:"version"`
	// Stamp orders definitions. An offset has the latest that counts for it.
	Stamp  int64  `json:"stamp"`
	Schema string `json:"schema"`
	Table  string `json:"table"`
	Object int64  `json:"object_id"`
	// Instances are those that were seen, the oldest first.
	Instances []sighting `json:"instances"`
	// Told is what was last published of the table, and ToldOf the instance's object.
	Told   *capture.TableDescription `json:"description,omitempty"`
	ToldOf int64                     `json:"description_of,omitempty"`
}

// A sighting keeps where an instance began, which cleanup makes the server forget.
type sighting struct {
	Object  int64  `json:"object_id"`
	Created int64  `json:"created"`
	Name    string `json:"name"`
	Since   lsn    `json:"since"`
}

func (s sighting) is(in instance) bool {
	return s.Object == in.id && s.Created == in.created.UnixMilli()
}

func (d *definition) key() string {
	return fmt.Sprintf("%s%d/%s/%s", definitionPrefix, d.Stamp, url.PathEscape(d.Schema), url.PathEscape(d.Table))
}

// A place is the position of a record of Debezium's history.
type place struct {
	Commit lsn `json:"commit_lsn"`
	// Debezium replays a record if this is not after its offset's. That may have none.
	Change   lsn `json:"change_lsn"`
	Snapshot any `json:"snapshot,omitempty"`
}

type historyRecord = schemahistory.Record[place, definition]

// definitions are kept in the state topic, or else in Debezium's history topic.
type definitions struct {
	known map[capture.TableID]*definition
	stamp int64
	// foreign is set until the instances have been seen from an offset that spoor has no
	// definitions for, and blank if nothing tells what was published of the tables then.
	foreign, blank bool
	// unrecorded is set if the history topic has nothing of the database.
	unrecorded bool

	state   connect.State                           // nil without a trail
	history *schemahistory.Topic[place, definition] // nil unless the settings name one
	entries []connect.StateEntry                    // to be written
	pruner  statetopic.Pruner
	records []historyRecord
	failed  error
}

// loadDefinitions finds those that count for an offset, which may be nil.
func (r *reader) loadDefinitions(ctx context.Context, stored *storedOffset) error {
	if stored == nil {
		stored = &storedOffset{}
	}
	r.stamp = stored.definitions
	err := r.readState(ctx)
	if hasState := len(r.known) > 0; err == nil && r.history != nil {
		err = r.readHistory(ctx, stored, !hasState)
	}
	r.blank = len(r.known) == 0 && r.stamp == 0
	r.foreign = r.stamp == 0 || len(r.known) == 0 && r.stamp != stampOfNothing
	return err
}

// stampOfNothing is that of spoor's offsets while no table has a definition.
const stampOfNothing = 1

// readState also removes what does not count: the stored offset has passed it, or the
// attempt that wrote it never stored its own.
func (r *reader) readState(ctx context.Context) error {
	entries, err := r.out.State().Read(ctx)
	var all []*definition
	for key, value := range entries {
		d := &definition{}
		if !strings.HasPrefix(key, definitionPrefix) {
			continue
		} else if err := statetopic.Decode(key, value, definitionVersion, d); err != nil {
			return err
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b *definition) int { return cmp.Compare(b.Stamp, a.Stamp) })
	for _, d := range all {
		id := r.tableID(d.Schema, d.Table)
		if captured, err := r.captures(id); err != nil {
			return err
		} else if captured && d.Stamp <= r.stamp && r.known[id] == nil {
			r.known[id] = d
		} else {
			r.entries = append(r.entries, connect.StateEntry{Key: d.key()})
		}
	}
	return err
}

func (r *reader) readHistory(ctx context.Context, stored *storedOffset, needed bool) error {
	empty, err := r.history.Prepare(ctx)
	if r.unrecorded = true; err != nil || empty {
		return err
	}
	return r.history.Read(ctx, func(record *historyRecord) {
		if record.Source.Database != r.database.name {
			return
		}
		switch r.unrecorded = false; {
		case !needed:
		case r.stamp != 0 && record.Own != nil:
			if record.Own.Stamp <= r.stamp {
				r.known[r.tableID(record.Own.Schema, record.Own.Table)] = record.Own
			}
		case record.Position.Commit.isBefore(stored.next.next()):
			for _, change := range record.Tables {
				name := strings.TrimSuffix(strings.TrimPrefix(change.ID, `"`+r.database.name+`"."`+record.Schema+`"."`), `"`)
				r.known[r.tableID(record.Schema, name)] = &definition{Schema: record.Schema, Table: name, Told: change.Table, ToldOf: anyInstance}
			}
		}
	})
}

func (r *reader) tableID(schema, name string) capture.TableID {
	return capture.TableID{Database: r.database.name, Schema: schema, Name: name}
}

// openTrail sends the task's first batch.
func (r *reader) openTrail(ctx context.Context, afresh bool) (err error) {
	r.emitter.Batch().Afresh = afresh
	r.state, err = r.history.OpenState(ctx, r.emitter, r.out, r.mode.Streams)
	return err
}

// changeOf tells of a table as Debezium does.
func changeOf(id capture.TableID, kind, ddl string, table *capture.TableDescription) capture.SchemaChange {
	return capture.SchemaChange{Database: id.Database, Schema: id.Schema, DDL: ddl,
		Tables: []capture.TableChange{{Type: kind, ID: `"` + id.Database + `"."` + id.Schema + `"."` + id.Name + `"`, Table: table}}}
}

// record adds a change to Debezium's history, at the position before next.
func (r *reader) record(change capture.SchemaChange, next lsn, own *definition) {
	if r.history == nil {
		return
	}
	record := historyRecord{Position: place{Commit: next.previous()}, Millis: time.Now().UnixMilli(), SchemaChange: change, Own: own}
	if record.Source.Database = r.database.name; change.DDL == "" {
		record.Position.Snapshot = "INITIAL"
	}
	r.records = append(r.records, record)
}

// keep notes a table's definition, with the change that was published of it, if any.
func (r *reader) keep(t *table, change *capture.SchemaChange, next lsn) {
	r.stamp = max(r.stamp+1, time.Now().UnixMicro())
	if r.state != nil && t.Stamp != 0 {
		r.pruner.Add(t.key(), r.stamp)
	}
	t.Version, t.Stamp, t.unkept = definitionVersion, r.stamp, false
	kept := t.definition
	if r.state != nil {
		value, _ := json.Marshal(kept) // plain data cannot fail
		r.entries = append(r.entries, connect.StateEntry{Key: kept.key(), Value: value})
	} else if change == nil && kept.Told != nil {
		change = new(changeOf(t.id, "ALTER", noDDL, kept.Told))
	}
	if change != nil {
		r.record(*change, next, &kept)
	}
}

// restate fills a history that has nothing of the database, for Debezium to take over with.
func (r *reader) restate(next lsn) {
	for _, object := range slices.Sorted(maps.Keys(r.tables)) {
		if t := r.tables[object]; r.unrecorded && t != nil && t.Told != nil {
			r.keep(t, new(changeOf(t.id, "CREATE", "", t.Told)), next)
		}
	}
}

// secure stores the definitions, before an offset that needs them. After a failure
// nothing may be sent.
func (r *reader) secure(ctx context.Context) error {
	if len(r.records) > 0 && r.failed == nil {
		// Debezium would replay a replaced worker's old records after its successor's.
		if r.failed = r.out.CheckOwned(ctx); r.failed == nil {
			r.failed = r.history.Write(ctx, r.records)
		}
	}
	if r.state != nil && r.failed == nil {
		for _, key := range r.pruner.TakeDue(r.state, time.Now()) {
			r.entries = append(r.entries, connect.StateEntry{Key: key})
		}
		if err := r.state.Write(ctx, r.entries...); err != nil {
			r.failed = fmt.Errorf("store the definitions of tables: %w", err)
		}
		r.pruner.Watch(r.emitter.Batch(), r.stamp)
	}
	r.records, r.entries = nil, nil
	return r.failed
}
