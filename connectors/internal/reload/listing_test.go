package reload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

// A catalog is a source whose tables have a version, and an object that a reader checks.
type catalog struct {
	Source
	tables   []Table
	listings int
}

func (c *catalog) Tables(context.Context) ([]Table, error) {
	c.listings++
	return slices.Clone(c.tables), nil
}

func (c *catalog) now(id capture.TableID) (t Table) {
	if i := slices.IndexFunc(c.tables, func(t Table) bool { return t.ID == id }); i >= 0 {
		t = c.tables[i]
	}
	return t
}

func (c *catalog) Version(id capture.TableID) any { return c.now(id).Version }
func (c *catalog) MayPass(error) bool             { return false }

func (c *catalog) Open(_ context.Context, t Table, _ string) (Reader, error) {
	if c.now(t.ID).Detail != t.Detail {
		return nil, tabular.ErrAltered
	}
	return layoutOnly{}, nil
}

// streaming runs an engine's errands until the test ends.
func streaming(t *testing.T, source Source) *Engine {
	e := &Engine{source: source, running: t.Context(), streaming: true, errandAdded: make(chan struct{}, 1)}
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for t.Context().Err() == nil {
			e.Sleep(t.Context(), time.Hour)
			if err := e.Step(t.Context(), offsets.Commit{}); err != nil {
				t.Error(err)
			}
		}
	}()
	return e
}

func TestTablesShareAListingOnlyWhileItHolds(t *testing.T) {
	named := func(name string) capture.TableID { return capture.TableID{Name: name} }
	for name, c := range map[string]struct {
		change   func(*catalog, *listing)
		table    string
		listings int
		err      error
	}{
		"nothing has changed": {func(*catalog, *listing) {}, "t7", 1, nil},
		"it has expired":      {func(_ *catalog, l *listing) { l.expires = time.Now() }, "t7", 2, nil},
		"altered":             {func(c *catalog, _ *listing) { c.tables[7].Version = 2 }, "t7", 2, nil},
		"made anew":           {func(c *catalog, _ *listing) { c.tables[7].Detail = "another" }, "t7", 2, nil},
		"dropped":             {func(c *catalog, _ *listing) { c.tables = c.tables[:7] }, "t7", 2, errNotCaptured},
		"created":             {func(c *catalog, _ *listing) { c.tables = append(c.tables, Table{ID: named("new")}) }, "new", 2, nil},
		"made fit":            {func(c *catalog, _ *listing) { c.tables[0].Unfit = nil }, "t0", 2, nil},
	} {
		t.Run(name, func(t *testing.T) {
			source := new(catalog)
			for i := range 20 {
				source.tables = append(source.tables, Table{ID: named(fmt.Sprint("t", i)), Detail: i})
			}
			source.tables[0].Unfit = errors.New("it is not logged")
			e := streaming(t, source)
			if _, err := e.askForList(t.Context()); err != nil {
				t.Fatal(err)
			}
			e.listed.expires = time.Now().Add(time.Hour)
			c.change(source, &e.listed)
			got, _, err := e.open(t.Context(), c.table, "", listing.fit)
			if want := source.now(named(c.table)); !errors.Is(err, c.err) || got != want || source.listings != c.listings {
				t.Errorf("got %v and %v after %d listings; want %v and %v after %d", got, err, source.listings, want, c.err, c.listings)
			}
		})
	}
}
