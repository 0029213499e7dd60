package reload

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/offsets"
)

var errNotCaptured = errors.New("the connector does not capture it; check that it exists, and table.include.list")

// An unfit says why a table's changes do not arrive.
type unfit struct{ error }

func (e unfit) Unwrap() error { return e.error }

// A listing is the captured tables at one time, by name.
//
// Each request makes a new one. The tables that it then opens share that for ten times as
// long as it took, or opening them all would hold the stream up for a time that grows with
// the square of their number.
type listing struct {
	tables  []Table
	expires time.Time
}

func newListing(tables []Table, began, ended time.Time) listing {
	slices.SortStableFunc(tables, func(a, b Table) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	return listing{tables, ended.Add(10 * ended.Sub(began))}
}

func (l listing) named(name string) (t Table, ok bool) {
	i, ok := slices.BinarySearchFunc(l.tables, name, func(t Table, name string) int { return strings.Compare(t.ID.String(), name) })
	if ok {
		t = l.tables[i]
	}
	return t, ok
}

// fit returns a table whose changes arrive.
func (l listing) fit(name string) (Table, error) {
	t, ok := l.named(name)
	if !ok {
		return Table{}, errNotCaptured
	} else if t.Unfit != nil {
		return Table{}, unfit{t.Unfit}
	}
	return t, nil
}

// list is for the stream's goroutine.
func (e *Engine) list(ctx context.Context) (listing, error) {
	began := time.Now()
	tables, err := e.source.Tables(ctx)
	if err != nil {
		return listing{}, err
	}
	e.listed = newListing(tables, began, time.Now())
	return e.listed, nil
}

// askForList is for any other.
func (e *Engine) askForList(ctx context.Context) (l listing, err error) {
	err = e.onStream(ctx, nil, func(ctx context.Context, _ offsets.Commit) (err error) {
		l, err = e.list(ctx)
		return err
	})
	return l, err
}

// open connects to the table that pick finds. Only a new listing can make it fail.
func (e *Engine) open(ctx context.Context, name, surrogate string, pick func(listing, string) (Table, error)) (t Table, r Reader, err error) {
	current := false
	if err := e.onStream(ctx, nil, func(context.Context, offsets.Commit) error {
		t, err = e.listed.fit(name)
		current = err == nil && time.Now().Before(e.listed.expires) && e.source.Version(t.ID) == t.Version
		return nil
	}); err != nil {
		return t, nil, err
	}
	if current {
		// A failure that may pass is not tried twice, since a login may be what has failed.
		if r, err = e.source.Open(ctx, t, surrogate); err == nil || e.source.MayPass(err) {
			return t, r, err
		}
	}
	l, err := e.askForList(ctx)
	if err == nil {
		t, err = pick(l, name)
	}
	if err == nil {
		r, err = e.source.Open(ctx, t, surrogate)
	}
	return t, r, err
}
