package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/statetopic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

const (
	pageVersion = 1
	keyLayout   = "definition/%d/%d/%s"
	// sealName is that of a page whose position is the earliest for which its edition
	// is complete. Without it, none is.
	sealName = "complete"
)

// A Book decides what the state topic holds. It does no I/O.
//
// An edition begins with all definitions as version 0, and each later version
// holds those that one statement changed. Nothing is written twice in different
// ways: a task that cannot go on with an edition as it stands starts another. So
// the late write of a worker that has been replaced does no harm.
type Book struct {
	server           ddl.Server
	edition, version int64
	pages            map[pageID]page
	live             map[string]pageID // by name
	sum              uint32            // of live
	unwritten        []connect.StateEntry
}

type pageID struct {
	edition, version int64
	name             string
}

func (id pageID) key() string { return fmt.Sprintf(keyLayout, id.edition, id.version, id.name) }
func (id pageID) sum() uint32 { return crc32.ChecksumIEEE([]byte(id.key())) }

func (id pageID) compare(other pageID) int {
	return cmp.Or(cmp.Compare(id.edition, other.edition), cmp.Compare(id.version, other.version), strings.Compare(id.name, other.name))
}

// A page is one version of a table or a database. That of a drop has neither.
type page struct {
	Version  int           `json:"version"`
	Millis   int64         `json:"ts_ms"`
	Position Position      `json:"position"`
	Table    *ddl.Table    `json:"table,omitempty"`
	Database *ddl.Database `json:"database,omitempty"`
}

func (p page) isDrop() bool { return p.Table == nil && p.Database == nil }

// OpenBook reads the entries of the state topic.
func OpenBook(server ddl.Server, entries map[string][]byte) (*Book, error) {
	b := &Book{server: server, pages: map[pageID]page{}, live: map[string]pageID{}}
	for key, value := range entries {
		var id pageID
		if _, err := fmt.Sscanf(key, keyLayout, &id.edition, &id.version, &id.name); err != nil {
			continue
		}
		var p page
		if err := statetopic.Decode(key, value, pageVersion, &p); err != nil {
			return nil, err
		}
		b.pages[id] = p
	}
	return b, nil
}

// Mark names the current definitions, for an offset at a position.
func (b *Book) Mark(at Position) string {
	text, _ := json.Marshal(at) // strings and numbers cannot fail
	return fmt.Sprintf("%d/%d/%d", b.edition, b.version, b.sum+crc32.ChecksumIEEE(text))
}

func parseMark(mark string) (id pageID, ok bool) {
	_, err := fmt.Sscanf(mark, "%d/%d/", &id.edition, &id.version)
	return id, err == nil
}

// Resume returns the definitions that a mark names, or nil if some are missing or
// the offset was moved. If goesOn is false, the caller must call [Book.Begin].
func (b *Book) Resume(mark string, at Position) (c *ddl.Catalog, goesOn bool) {
	last, ok := parseMark(mark)
	if !ok {
		return nil, false
	}
	b.edition, b.version, goesOn = last.edition, last.version, true
	c = b.gather(func(id pageID, _ page) bool {
		goesOn = goesOn && (id.edition != last.edition || id.version <= last.version)
		return id.edition == last.edition && id.version <= last.version
	})
	if b.Mark(at) != mark {
		return nil, false
	}
	return c, goesOn
}

// Search returns the definitions for an offset that has a mark and was moved, or
// nil. reached tells whether a position is at or before the offset. The caller
// must call [Book.Begin].
func (b *Book) Search(mark string, reached func(Position) bool) *ddl.Catalog {
	last, ok := parseMark(mark)
	var edition int64
	for id, p := range b.pages {
		if ok && id.name == sealName && id.edition > edition && id.edition <= last.edition && reached(p.Position) {
			edition = id.edition
		}
	}
	if edition == 0 {
		return nil
	}
	return b.gather(func(id pageID, p page) bool { return id.edition == edition && reached(p.Position) })
}

func (b *Book) gather(wanted func(pageID, page) bool) *ddl.Catalog {
	b.live, b.sum = map[string]pageID{}, 0
	for _, id := range slices.SortedFunc(maps.Keys(b.pages), pageID.compare) {
		if wanted(id, b.pages[id]) {
			b.setLive(id)
		}
	}
	c := ddl.NewCatalog(b.server)
	for _, id := range b.live {
		if p := b.pages[id]; p.Table != nil {
			c.Put(p.Table)
		} else {
			c.PutDatabase(*p.Database)
		}
	}
	return c
}

func (b *Book) setLive(id pageID) {
	if old, ok := b.live[id.name]; ok {
		b.sum -= old.sum()
		delete(b.live, id.name)
	}
	if !b.pages[id].isDrop() {
		b.live[id.name] = id
		b.sum += id.sum()
	}
}

// Begin starts an edition with the definitions that hold at a position.
func (b *Book) Begin(c *ddl.Catalog, at Position, now time.Time) {
	b.edition, b.version, b.live, b.sum = now.UnixMicro(), 0, map[string]pageID{}, 0
	for id := range b.pages {
		b.edition = max(b.edition, id.edition+1)
	}
	for _, d := range c.Databases() {
		b.write(c, ddl.Name{Database: d.Name}, at, now)
	}
	for _, t := range c.Tables() {
		b.write(c, t.Name, at, now)
	}
	b.put(pageID{b.edition, 0, sealName}, page{Millis: now.UnixMilli(), Position: at})
}

// Note adds a version. c has been changed, and at is the position after that.
func (b *Book) Note(c *ddl.Catalog, changes []ddl.Change, at Position, now time.Time) {
	names := touched(changes)
	if len(names) > 0 {
		b.version++
	}
	for _, name := range names {
		b.write(c, name, at, now)
	}
}

func (b *Book) write(c *ddl.Catalog, name ddl.Name, at Position, now time.Time) {
	p := page{Millis: now.UnixMilli(), Position: at}
	if name.Table != "" {
		p.Table = c.Table(name)
	} else if d, ok := c.Database(name.Database); ok {
		p.Database = &d
	}
	if b.server.LowerCaseTableNames != 0 {
		name = ddl.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	id := pageID{b.edition, b.version, url.PathEscape(name.Database) + "/" + url.PathEscape(name.Table)}
	b.put(id, p)
	b.setLive(id)
}

func (b *Book) put(id pageID, p page) {
	p.Version = pageVersion
	value, _ := json.Marshal(p) // plain data cannot fail
	b.pages[id], b.unwritten = p, append(b.unwritten, connect.StateEntry{Key: id.key(), Value: value})
}

// TakeUnwritten returns what must be durable before an offset with the current
// mark is.
func (b *Book) TakeUnwritten() []connect.StateEntry {
	entries := b.unwritten
	b.unwritten = nil
	return entries
}

// Forget is for a book that has nowhere to be written.
func (b *Book) Forget() {
	clear(b.pages)
	b.unwritten = nil
}
