package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
)

// relations holds the tables that the stream has defined.
type relations struct {
	task  *task
	byOID map[uint32]*table // nil for one that is not captured
	types map[uint32]pgoutput.Type

	// The server defines a partition right after the root that it is published
	// as. root is such a table with identity FULL, until the next message, and
	// weak has the root of each partition whose identity is less.
	root *table
	weak map[uint32]capture.TableID

	// recent spares most changes the map.
	recent [64]struct {
		oid   uint32
		table *table
	}
}

func newRelations(t *task) *relations {
	return &relations{task: t, byOID: map[uint32]*table{}, types: map[uint32]pgoutput.Type{}, weak: map[uint32]capture.TableID{}}
}

// find returns nil for a table that is not captured.
func (r *relations) find(oid uint32) (*table, error) {
	r.root = nil
	slot := &r.recent[oid%uint32(len(r.recent))]
	if slot.oid != oid {
		tb, defined := r.byOID[oid]
		if !defined {
			return nil, fmt.Errorf("the server sent a change of relation %d without defining it", oid)
		}
		slot.oid, slot.table = oid, tb
	}
	return slot.table, nil
}

// define plans a table for the changes that follow, in transaction xid.
//
// Names and types come from the message, which is as old as those changes. The
// catalog is today's, and gives only hints: nullability, defaults, and the key
// where the message does not tell it.
func (r *relations) define(ctx context.Context, m pgoutput.Relation, xid uint32) error {
	t, id, previous := r.task, capture.TableID{Schema: m.Schema, Name: m.Name}, r.byOID[m.OID]
	r.byOID[m.OID], r.recent[m.OID%uint32(len(r.recent))].oid = nil, 0
	r.notePartition(m)
	if ok, err := t.captures(id); !ok || err != nil {
		return err
	}
	if err := t.awaitVisible(ctx, xid); err != nil {
		return err
	}
	today, err := t.catalog.define(ctx, m.OID)
	if err != nil {
		return fmt.Errorf("read the definition of %s: %w", id, err)
	}
	today = t.keyed(today)
	tb := &table{id: id}
	if today.partitioned && m.Identity == 'f' {
		r.root, tb.partial = tb, r.hasWeakPartition(id)
	}
	for _, c := range m.Columns {
		named := r.types[c.Type]
		col := column{Column: pgtypes.Column{Name: c.Name, OID: c.Type, TypMod: c.TypMod, TypeNamespace: named.Schema, TypeName: named.Name}, inIdentity: c.InIdentity}
		if hint, ok := today.column(c.Name); ok {
			col.NotNull = hint.notNull
			if hint.typ == c.Type && hint.typMod == c.TypMod {
				col.Default = hint.defaultValue
			}
		} else if previous != nil && previous.indexOf(c.Name) >= 0 {
			if was := previous.columns[previous.indexOf(c.Name)]; was.OID == c.Type && was.TypMod == c.TypMod {
				col.NotNull, col.Default = was.NotNull, was.Default
			}
		}
		// Every column of an identifying index is NOT NULL.
		col.NotNull = col.NotNull || c.InIdentity && m.Identity != 'f'
		tb.columns = append(tb.columns, col)
	}
	tb.ownKey = keyOf(tb, m.Identity, today, previous)
	if tb.ownKey == nil && (today.columns == nil || today.key != nil) {
		t.log.Warn("A table has been dropped or its key changed since these changes were made; they have no key", "table", id.String())
	}
	if err := t.checkGenerated(tb, today); err != nil {
		return err
	}
	if err := t.plan(ctx, tb); err != nil {
		return err
	}
	t.checkIdentity(tb)
	r.byOID[m.OID] = tb
	return nil
}

// notePartition goes by the message, since the catalog may show an identity that
// was set after the changes were made.
func (r *relations) notePartition(m pgoutput.Relation) {
	if r.root == nil {
		return
	}
	if delete(r.weak, m.OID); m.Identity != 'f' {
		r.weak[m.OID] = r.root.id
	}
	r.root.partial, r.root = r.hasWeakPartition(r.root.id), nil
}

func (r *relations) hasWeakPartition(root capture.TableID) bool {
	for _, id := range r.weak {
		if id == root {
			return true
		}
	}
	return false
}

// keyOf finds the key that a table had when its message was written.
func keyOf(tb *table, identity byte, today definition, previous *table) []int {
	var flagged []int
	for i, c := range tb.columns {
		if c.inIdentity && identity != 'f' {
			flagged = append(flagged, i)
		}
	}
	candidates := [][]int{tb.indexesOf(today.key)}
	if previous != nil && (today.columns == nil || today.key != nil) {
		var names []string
		for _, i := range previous.ownKey {
			names = append(names, previous.columns[i].Name)
		}
		candidates = append(candidates, tb.indexesOf(names))
	}
	for _, key := range candidates {
		// Under the default identity the flags are the primary key, in all but order.
		if key != nil && (identity != 'd' || flagged == nil || slices.Equal(slices.Sorted(slices.Values(key)), flagged)) {
			return key
		}
	}
	return flagged
}
