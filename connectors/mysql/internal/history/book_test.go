package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

var (
	server  = ddl.Server{Version: 80402}
	session = ddl.Session{Database: "d", ServerCharset: "utf8mb4"}
)

func contents(c *ddl.Catalog) string {
	if c == nil {
		return "none"
	}
	text, _ := json.Marshal([]any{c.Databases(), c.Tables()})
	return string(text)
}

func someStatement(t *rapid.T, n int) string {
	name := func() string { return rapid.SampledFrom([]string{"a", "b", "`c /%`"}).Draw(t, "name") }
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		return "DROP TABLE IF EXISTS " + name()
	case 1:
		return "RENAME TABLE " + name() + " TO " + name()
	case 2:
		return fmt.Sprintf("ALTER TABLE %s ADD c%d int", name(), n)
	case 3:
		return rapid.SampledFrom([]string{"DROP DATABASE d", "CREATE DATABASE d CHARSET latin1"}).Draw(t, "database")
	}
	return "CREATE TABLE IF NOT EXISTS " + name() + " (id int PRIMARY KEY, note text)"
}

// A task may die after any entry that it writes, and the stored offset must still
// find its definitions. A moved offset finds the right ones, or none.
func TestTheStoredOffsetAlwaysFindsItsDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topic, now := map[string][]byte{}, time.Unix(1e9, 0)
		open := func() *Book {
			b, err := OpenBook(server, maps.Clone(topic))
			if err != nil {
				t.Fatal(err)
			}
			return b
		}
		write := func(b *Book, most int) (whole bool) {
			entries := b.TakeUnwritten()
			for _, e := range entries[:min(most, len(entries))] {
				if topic[e.Key] = e.Value; e.Value == nil {
					delete(topic, e.Key)
				}
			}
			return most >= len(entries)
		}
		book, catalog, at := open(), ddl.NewCatalog(server), Position{}
		catalog.Apply(session, "CREATE DATABASE d")
		book.Begin(catalog, at, now)
		write(book, 100)
		mark, past := book.Mark(at), []string{contents(catalog)}

		for n := range rapid.IntRange(1, 30).Draw(t, "steps") {
			now = now.Add(time.Hour)
			next := Position{Pos: at.Pos + 1}
			book.Note(catalog, catalog.Apply(session, someStatement(t, n)).Changes, next, now)
			book.Prune(mark, now.Add(-time.Duration(rapid.IntRange(-1, 5).Draw(t, "retention"))*time.Hour))
			if write(book, rapid.SampledFrom([]int{0, 1, 2, 3, 100, 100, 100}).Draw(t, "written")) {
				at, mark, past = next, book.Mark(next), append(past, contents(catalog))
				continue
			}
			var goesOn bool
			book = open()
			if catalog, goesOn = book.Resume(mark, at); contents(catalog) != past[at.Pos] {
				t.Fatalf("got %s, want %s", contents(catalog), past[at.Pos])
			} else if !goesOn {
				book.Begin(catalog, at, now)
				write(book, 100)
				mark = book.Mark(at)
			}
		}
		for pos, want := range past {
			if c, _ := open().Resume(mark, Position{Pos: int64(pos)}); c != nil && int64(pos) != at.Pos {
				t.Fatalf("the move from %d to %d goes unseen", at.Pos, pos)
			}
			if c := open().Search(mark, func(p Position) bool { return p.Pos <= int64(pos) }); c != nil && contents(c) != want {
				t.Fatalf("at %d: got %s, want %s", pos, contents(c), want)
			}
		}

		book.Prune(mark, now.Add(time.Hour))
		write(book, 1000)
		if live := len(catalog.Tables()) + len(catalog.Databases()); len(topic) > live+1 {
			t.Fatalf("%d entries are left for %d definitions", len(topic), live)
		}
	})
}

func TestALaterFormatIsRefused(t *testing.T) {
	if _, err := OpenBook(server, map[string][]byte{"definition/1/0/d/t": []byte(`{"version":2}`)}); err == nil {
		t.Error("it is accepted")
	}
}
