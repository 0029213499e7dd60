package reload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// keysPerQuery keeps a list of keys well within what every server parses.
const keysPerQuery = 200

var errKeyless = errors.New("it has no key, so its rows cannot be told from its changes; name one in message.key.columns, or ask for a blocking reload")

var errInexact = errors.New("some of its keys have a character that would come back from Unicode as another, so it cannot be read in chunks; correct them, or ask for a blocking reload")

// An unordered says why a table cannot be read in chunks.
type unordered struct{ error }

func (e unordered) Unwrap() error { return e.error }

// checkOrder makes sure that the order has a place for every row.
func checkOrder(ctx context.Context, r Reader, q Query) error {
	l := r.Layout()
	if len(l.Order) == 0 {
		return unordered{errKeyless}
	}
	if slices.ContainsFunc(l.Order, func(c Column) bool { return c.Nullable }) {
		nulls := q
		nulls.Nulls = true
		why := fmt.Errorf("some of its rows have NULL in %s, so it cannot be read in chunks; give it a primary key, or ask for a blocking reload", join(l.Order, "", " or "))
		if err := refuseAny(ctx, r, nulls, why); err != nil {
			return err
		}
	}
	if l.Inexact == "" {
		return nil
	}
	q.Where = "(" + cmp.Or(q.Where, "1 = 1") + "\n) AND (" + l.Inexact + ")"
	return refuseAny(ctx, r, q, errInexact)
}

// refuseAny finds a table unordered if a query has a row.
func refuseAny(ctx context.Context, r Reader, q Query, why error) error {
	found := false
	q.Limit = 1
	if err := r.Read(ctx, q, func(Row) error { found = true; return nil }); err != nil || !found {
		return err
	}
	return unordered{why}
}

// readChunk reads the next rows in order, and returns where to go on after. That is nil
// if there were none.
func readChunk(ctx context.Context, r Reader, q Query, each func(Row) error) (last Cursor, err error) {
	l, namer, seen := r.Layout(), r.Layout().namer(), map[string]bool{}
	q.Ordered = true
	err = r.Read(ctx, q, func(row Row) error {
		if last = row.At; !l.Unique && row.Values != nil {
			seen[namer.of(row)] = true
		}
		return each(row)
	})
	if err != nil || last == nil || l.Unique {
		return last, err
	}
	// The next chunk starts after all rows that equal the last, and the limit may have
	// fallen between them. Under a collation they can have different keys.
	ties := Query{Keys: []Cursor{last[len(l.Order)-len(l.identity()):]}, Where: q.Where, Waiting: q.Waiting}
	return last, r.Read(ctx, ties, func(row Row) error {
		if row.Values == nil {
			return nil
		}
		key := namer.of(row)
		if seen[key] {
			return nil
		}
		seen[key] = true
		return each(row)
	})
}

// readKeys reads those of some rows that exist.
func readKeys(ctx context.Context, r Reader, q Query, keys []Cursor, each func(Row) error) error {
	for q.Keys = range slices.Chunk(keys, keysPerQuery) {
		if err := r.Read(ctx, q, each); err != nil {
			return err
		}
	}
	return nil
}
