package tabledef

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/statetopic"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	pageVersion = 1
	keyPrefix   = "ddl/"
	// offsetKey has the stamp of the latest page that counts for an offset.
	offsetKey = "spoor_ddl"
	// seal is the object of the page without which the others are not complete.
	seal = 0
)

// A Book holds what DDL events have told of each table, by the database's number for it.
//
// The state topic may be ahead of the stored offset. So each version of a table is a page of
// its own. A start removes those that its offset has not reached or has left behind, and
// a pruner those that are left behind later.
type Book struct {
	pages   map[int64]*page
	byName  map[Name]int64
	unsaved map[int64]*page
	// obsolete are keys of the state topic to remove.
	obsolete     []string
	pruner       statetopic.Pruner
	stamp, saved int64
	// unmarked is set from Begin until the connector has been told to store an offset.
	unmarked bool
	failed   error
}

type page struct {
	Version int   `json:"version"`
	Stamp   int64 `json:"stamp"`
	Object  int64 `json:"object"`
	// Table is nil once it is gone.
	Table *Table `json:"table,omitempty"`
	Since uint64 `json:"since,omitempty"`
}

func (p *page) key() string { return fmt.Sprintf("%s%d/%d", keyPrefix, p.Object, p.Stamp) }

// OpenBook reads the pages that count for an offset, which may be nil.
func OpenBook(entries map[string][]byte, offset offsets.Offset) (*Book, error) {
	b := &Book{pages: map[int64]*page{}, byName: map[Name]int64{}, unsaved: map[int64]*page{}}
	b.saved, _ = offset[offsetKey].(int64)
	var all []*page
	for key, value := range entries {
		p := &page{}
		if !strings.HasPrefix(key, keyPrefix) {
			continue
		} else if err := statetopic.Decode(key, value, pageVersion, p); err != nil {
			return nil, err
		}
		all, b.stamp = append(all, p), max(b.stamp, p.Stamp)
	}
	slices.SortFunc(all, func(x, y *page) int { return cmp.Compare(x.Stamp, y.Stamp) })
	for _, p := range all {
		if p.Stamp > b.saved {
			b.obsolete = append(b.obsolete, p.key())
			continue
		}
		if older := b.pages[p.Object]; older != nil {
			b.obsolete = append(b.obsolete, older.key())
		}
		b.set(p)
	}
	// Last, or a crash could leave an older page of a table that is gone.
	for object, p := range b.pages {
		if p.Table == nil && object != seal {
			b.obsolete = append(b.obsolete, p.key())
			delete(b.pages, object)
		}
	}
	return b, nil
}

func (b *Book) set(p *page) {
	if was := b.Table(p.Object); was != nil && b.byName[was.ID] == p.Object {
		delete(b.byName, was.ID)
	}
	if b.pages[p.Object] = p; p.Table != nil {
		b.byName[p.Table.ID] = p.Object
	}
}

// IsBegun reports whether the book has all tables.
func (b *Book) IsBegun() bool { return b.pages[seal] != nil }

// Begin replaces the whole book. since is 0 if the tables are as at the stream's position.
// Otherwise it is the later position at which they were read.
func (b *Book) Begin(tables map[int64]*Table, since uint64) {
	for _, object := range slices.Sorted(maps.Keys(b.pages)) { // the seal first
		b.obsolete = append(b.obsolete, b.pages[object].key())
	}
	b.obsolete = append(b.obsolete, b.pruner.TakeAll()...)
	clear(b.pages)
	clear(b.byName)
	clear(b.unsaved)
	b.stamp, b.saved = max(b.stamp, b.saved), 0
	for object, t := range tables {
		b.write(&page{Object: object, Table: t, Since: since})
	}
	b.write(&page{Object: seal})
	b.unmarked = true
}

// TakeUnmarked reports, once, that a new book needs an offset to be stored, also on an idle database.
func (b *Book) TakeUnmarked() (unmarked bool) {
	unmarked, b.unmarked = b.unmarked, false
	return unmarked
}

// Table returns nil for one that is not known.
func (b *Book) Table(object int64) *Table {
	if p := b.pages[object]; p != nil {
		return p.Table
	}
	return nil
}

// Find returns the table that has a name, or 0.
func (b *Book) Find(name Name) int64 { return b.byName[name] }

// Objects lists the tables.
func (b *Book) Objects() []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.pages)), func(object int64) bool { return b.Table(object) == nil })
}

// IsAhead reports whether a table's definition was read at a later position, and nothing has been told since.
func (b *Book) IsAhead(object int64, position uint64) bool {
	return b.pages[object] != nil && position < b.pages[object].Since
}

// Put notes a table's definition, or nil for its end.
func (b *Book) Put(object int64, t *Table) { b.write(&page{Object: object, Table: t}) }

func (b *Book) write(p *page) {
	b.stamp = max(b.stamp+1, b.saved+1, time.Now().UnixMicro())
	p.Version, p.Stamp = pageVersion, b.stamp
	if older := b.pages[p.Object]; older != nil && b.unsaved[p.Object] == nil {
		b.pruner.Add(older.key(), p.Stamp)
	}
	b.set(p)
	b.unsaved[p.Object] = p
}

// An Update is a table's new definition, or nil if it is gone.
type Update struct {
	Object int64
	Table  *Table
}

// Order sorts updates so that each name is given up before it is taken, if they allow that.
func (b *Book) Order(updates []Update) (ordered []Update) {
	updates = slices.SortedFunc(slices.Values(updates), func(x, y Update) int { return cmp.Compare(x.Object, y.Object) })
	waiting := map[int64]Update{}
	for _, u := range updates {
		waiting[u.Object] = u
	}
	var visit func(object int64)
	visit = func(object int64) {
		u, ok := waiting[object]
		if !ok {
			return
		}
		if delete(waiting, object); u.Table != nil {
			visit(b.Find(u.Table.ID))
		}
		ordered = append(ordered, u)
	}
	for _, u := range updates {
		visit(u.Object)
	}
	return ordered
}

// Secure stores the new pages, and marks them in the offset of a batch. Until the task has a state
// topic they wait, one for each table, and the offset keeps its mark. After a failure nothing may be sent.
func (b *Book) Secure(ctx context.Context, state connect.State, batch *connect.Batch, offset offsets.Offset) error {
	if b.failed == nil && offset != nil {
		b.failed = b.secure(ctx, state, offset)
		b.pruner.Watch(batch, b.saved)
	}
	return b.failed
}

func (b *Book) secure(ctx context.Context, state connect.State, offset offsets.Offset) error {
	b.obsolete = append(b.obsolete, b.pruner.TakeDue(state, time.Now())...)
	if len(b.unsaved)+len(b.obsolete) > 0 {
		switch err := state.Write(ctx); {
		case errors.Is(err, connect.ErrNoState):
		case err != nil:
			return err
		default:
			if err := state.Write(ctx, b.entries()...); err != nil {
				return fmt.Errorf("store the definitions for DDL events: %w", err)
			}
			b.noteSaved()
		}
	}
	if b.saved != 0 {
		offset[offsetKey] = b.saved
	}
	return nil
}

func (b *Book) noteSaved() {
	b.obsolete, b.saved = nil, max(b.saved, b.stamp)
	for object, p := range b.unsaved {
		if p.Table == nil && object != seal {
			b.pruner.Add(p.key(), b.saved) // after its older pages, which would count again without it
			delete(b.pages, object)
		}
	}
	clear(b.unsaved)
}

func (b *Book) entries() (entries []connect.StateEntry) {
	for _, key := range b.obsolete {
		entries = append(entries, connect.StateEntry{Key: key})
	}
	for _, p := range slices.SortedFunc(maps.Values(b.unsaved), func(x, y *page) int { return cmp.Compare(x.Stamp, y.Stamp) }) {
		value, _ := json.Marshal(p) // plain data cannot fail
		entries = append(entries, connect.StateEntry{Key: p.key(), Value: value})
	}
	return entries
}
