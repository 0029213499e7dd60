package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// longestStatements is how many bytes of SQL an event holds.
const longestStatements = 64 << 10

// Where a DDL event comes from.
const (
	// OriginLog has the change's own place in the log.
	OriginLog = "log"
	// OriginCatalog has the place at which the change was noticed.
	OriginCatalog  = "catalog"
	originSnapshot = "snapshot"
	originReload   = "reload"
)

// A DDL is what has happened to one table.
type DDL struct {
	// Before is nil for a new table, and After for a dropped one. One with no columns
	// stands for a definition that is not known.
	Before, After *tabledef.Table
	Truncated     bool
	Origin        string
	Statements    []string
	// At, between transactions, is its place, and Micros its time. Otherwise those are the open span's.
	At     *offsets.Commit
	Micros int64
}

// A DDLSource is what a connector supplies for its DDL events.
type DDLSource struct {
	// Block is the schema of its source block.
	Block *envelope.Schema
	// Define returns a table as it is at the stream's position, or nil.
	Define func(TableID) *tabledef.Table
}

type ddlEvents struct {
	DDLSource
	rules *Rules
	shape *envelope.Shape
}

// StartDDL makes sure of the topic, if the settings ask for DDL events. It comes before the first.
func (e *Emitter) StartDDL(ctx context.Context, r *Rules, source DDLSource) error {
	if !DDLEvents.Get(r.cfg) {
		return nil
	}
	block, topic := source.Block, r.naming.ddlTopic()
	if e.ordered {
		block = orderedBlock
	}
	e.ddl = &ddlEvents{source, r, envelope.NewShape(envelope.Shape{Topic: topic, Value: ddlSchema(block), OnePartition: true})}
	if e.net != nil {
		e.net.ddl = e.ddl.shape
	}
	if target, ok := e.out.(connect.Target); ok {
		forever := func() (map[string]string, error) {
			return map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}, nil
		}
		if _, err := target.PrepareTopic(ctx, connect.Topic{Name: topic, Partitions: 1, Configs: forever, Journal: true}); err != nil {
			return fmt.Errorf("prepare the topic of DDL events (%s): %w", ddlTopic.Name(), err)
		}
	}
	return nil
}

// ddlSchema has no field "op", by which transforms and processors know a row's event.
func ddlSchema(source *envelope.Schema) *envelope.Schema {
	arrayOf := func(elem *envelope.Schema) *envelope.Schema {
		return envelope.Schema{Type: envelope.TypeArray, Elem: elem}.Intern()
	}
	column := Struct("spoor.ddl.Column", Field("name", Text), Field("type", Text), Field("nullable", envelope.Required(envelope.TypeBoolean)), Field("default", OptionalText))
	table := Struct("spoor.ddl.Table", Field("database", OptionalText), Field("schema", OptionalText), Field("table", Text), Field("topic", Text),
		Field("columns", arrayOf(column).AsOptional()), Field("key", arrayOf(Text))).AsOptional()
	change := Struct("spoor.ddl.Change", Field("kind", Text), Field("column", OptionalText), Field("previous", OptionalText))
	return Struct("spoor.ddl.Event", Field("type", Text), Field("origin", Text), Field("before", table), Field("after", table), Field("changes", arrayOf(change)),
		Field("statements", arrayOf(Text).AsOptional()), Field("source", source))
}

// A view is a table as the rules publish it.
type view struct {
	*tabledef.Table
	topic string
}

func (r *Rules) viewOf(t *tabledef.Table) (view, error) {
	if t == nil {
		return view{}, nil
	}
	id := TableID(t.ID)
	renamed, err1 := r.renamed(id)
	topic, err2 := r.TopicOf(id)
	selection, err3 := r.Select(id, t.Names(), t.KeyIndexes())
	g, err4 := r.rulingOf(id)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return view{}, err
	}
	v := view{&tabledef.Table{ID: tabledef.Name(renamed)}, topic}
	fields := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		name, err := r.columnName(g, selection.names, i)
		if fields[i], c.Name = name, name; err != nil {
			return view{}, err
		} else if slices.Contains(selection.Value, i) || slices.Contains(selection.Key, i) {
			v.Columns = append(v.Columns, c)
		}
	}
	for _, i := range selection.Key {
		v.Key = append(v.Key, fields[i])
	}
	return v, nil
}

// DDL publishes an event, unless the change leaves the published table as it was. source
// makes the connector's block for a table. The trail does not list it.
func (e *Emitter) DDL(d DDL, source func(TableID) []envelope.Value) error {
	table := d.After
	if table == nil {
		table = d.Before
	}
	before, err1 := e.ddl.rules.viewOf(d.Before)
	after, err2 := e.ddl.rules.viewOf(d.After)
	if err := errors.Join(err1, err2); err != nil {
		return fmt.Errorf("make the DDL event of %s: %w", TableID(table.ID), err)
	}
	kind, changes := classify(d, before, after)
	if kind == "" {
		return nil
	}
	a := e.Arena()
	listed := listOf(a, changes, func(c tabledef.Change) envelope.Value {
		return semantic.List(a, envelope.String(c.Kind), textOrNull(c.Column), textOrNull(c.Previous))
	})
	e.add(envelope.Record{Shape: e.ddl.shape, Pinned: true, Value: semantic.List(a, envelope.String(kind), envelope.String(d.Origin),
		before.value(a), after.value(a), listed, e.statements(d.Statements), e.ddlSource(d, TableID(table.ID), source(TableID(table.ID))))})
	return nil
}

func classify(d DDL, before, after view) (kind string, changes []tabledef.Change) {
	switch {
	case d.Truncated:
		return "truncate", nil
	case d.Before == nil:
		return "create", nil
	case d.After == nil:
		return "drop", nil
	}
	known := len(d.Before.Columns) > 0 && len(d.After.Columns) > 0
	if known {
		changes = tabledef.Diff(before.Table, after.Table)
	}
	switch {
	case d.Before.ID != d.After.ID:
		return "rename", changes
	case changes != nil || !known && len(d.Before.Columns)+len(d.After.Columns) > 0:
		return "alter", changes
	}
	return "", nil
}

func (v view) value(a *envelope.Arena) envelope.Value {
	if v.Table == nil {
		return envelope.Value{}
	}
	var columns envelope.Value
	if v.Columns != nil {
		columns = listOf(a, v.Columns, func(c tabledef.Column) envelope.Value {
			return semantic.List(a, envelope.String(c.Name), envelope.String(c.Type), envelope.Bool(c.Nullable), textOrNull(c.Default))
		})
	}
	return semantic.List(a, textOrNull(v.ID.Database), textOrNull(v.ID.Schema), envelope.String(v.ID.Name), envelope.String(v.topic), columns, listOf(a, v.Key, envelope.String))
}

func textOrNull(s string) envelope.Value {
	if s == "" {
		return envelope.Value{}
	}
	return envelope.String(s)
}

// statements are null if they are left out, and empty if the source has not given them.
func (e *Emitter) statements(list []string) envelope.Value {
	a, size := e.Arena(), 0
	for _, s := range list {
		size += len(s)
	}
	if size > longestStatements || !DDLStatements.Get(e.ddl.rules.cfg) {
		return envelope.Value{}
	}
	return listOf(a, list, func(s string) envelope.Value { return envelope.Bytes(a.Copy([]byte(s))) }) // which counts towards the batch
}

func (e *Emitter) ddlSource(d DDL, id TableID, source []envelope.Value) envelope.Value {
	if !e.ordered {
		return envelope.List(source)
	}
	if d.At != nil {
		defer func(was order) { e.order = was }(e.order)
		e.order.moveTo(*d.At)
		e.order.micros, e.order.seq = d.Micros, e.order.last
	}
	return e.orderedSourceOf(id, source)
}

// Announce comes before the first row that a snapshot reads of a table. source is a
// block as that row would have it. A failure shows in the next Send.
func (e *Emitter) Announce(t *Table, source []envelope.Value) {
	source[sourceSnapshot] = envelope.String(MarkRow)
	e.refused = cmp.Or(e.refused, e.announce(t.ID, source, originSnapshot))
}

// AnnounceReload does the same before a whole table is read again. mark is as for Reread.
func (e *Emitter) AnnounceReload(id TableID, source []envelope.Value, mark string) {
	source[sourceSnapshot] = envelope.String(mark)
	e.refused = cmp.Or(e.refused, e.announce(id, source, originReload))
}

func (e *Emitter) announce(id TableID, source []envelope.Value, origin string) error {
	if e.ddl == nil {
		return nil
	}
	mode, err := e.ddl.rules.announcementOf(id)
	if mode == announceNone || err != nil {
		return err
	}
	table := e.ddl.Define(id)
	if table == nil {
		e.log.Warn("A table is not announced, because it is younger than the stream's position; the stream will publish its creation", "table", id.String())
		return nil
	}
	block := func(TableID) []envelope.Value { return source }
	if mode == announceTruncate {
		return e.DDL(DDL{Before: table, After: table, Truncated: true, Origin: origin}, block)
	}
	if mode == announceRecreate {
		err = e.DDL(DDL{Before: table, Origin: origin}, block)
	}
	return errors.Join(err, e.DDL(DDL{After: table, Origin: origin}, block))
}
