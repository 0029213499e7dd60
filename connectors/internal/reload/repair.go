package reload

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// mostSpoilt is how many windows in a row a repair may lose.
const mostSpoilt = 10

var errRestless = errors.New("the table is altered, truncated or changed in bulk each time that it is read; try again later")

// A repair publishes some keys of one table again.
type repair struct {
	*Engine
	reader *lender

	published, deleted int
}

// Repair implements [tabular.Tables].
func (e *Engine) Repair(ctx context.Context, table string, rows []tabular.RowID, gone []envelope.Value) (published, deleted int, err error) {
	keys, err := cursorsOf(rows)
	if err != nil {
		return 0, 0, err
	}
	r := &repair{Engine: e}
	if r.reader, err = e.lend(ctx, table); err != nil {
		return 0, 0, err
	}
	defer r.reader.Close()
	if r.reader.table.Unfit != nil {
		return 0, 0, &tabular.RefusedError{Err: fmt.Errorf("table %s cannot be repaired: %w", table, r.reader.table.Unfit)}
	}
	for spoilt := 0; err == nil && len(keys)+len(gone) > 0; {
		left := len(keys) + len(gone)
		if len(keys) > 0 {
			keys, err = r.publishRows(ctx, keys)
		} else {
			gone, err = r.eraseKeys(ctx, gone)
		}
		if spoilt++; len(keys)+len(gone) < left {
			spoilt = 0
		} else if spoilt == mostSpoilt && err == nil {
			err = errRestless
		}
	}
	return r.published, r.deleted, err
}

// close publishes by a window, unless that is spoilt.
func (r *repair) close(ctx context.Context, w *window, publish func(out *run, makeRoom func() error) error) (done bool, err error) {
	var refused error
	altered := false
	err = r.atMark(ctx, r.reader, nil, func(ctx context.Context, at offsets.Commit) error {
		if altered = w.unlike || r.source.Version(r.reader.table.ID) != r.reader.table.Version; altered || w.spoilt {
			return nil
		}
		out := r.newRun(at, Incremental)
		err := publish(out, func() error {
			if !r.emitter.Batch().Full() {
				return nil
			}
			r.published += int(out.close())
			return r.source.Send(ctx)
		})
		if r.published, done, refused = r.published+int(out.close()), true, out.refused; err != nil {
			return err
		}
		return r.storeIf(ctx, true)
	})
	if err == nil && altered {
		err = tabular.ErrAltered
	}
	return done, cmp.Or(err, refused)
}

// publishRows takes one window's worth, and returns the keys that are left.
func (r *repair) publishRows(ctx context.Context, keys []Cursor) (left []Cursor, err error) {
	l := r.reader.Layout()
	l.Emitter.Discard()
	w, closeWindow := r.openWindow(l.Events, l.namer())
	defer closeWindow()
	var rows []Row
	// In growing steps, since the size of the rows is not known.
	asked := 0
	for asked < len(keys) && l.Emitter.Arena().Size() < readBudget/2 {
		next := keys[asked:min(2*asked+1, asked+keysPerQuery, len(keys))]
		if err := readKeys(ctx, r.reader, Query{}, next, func(row Row) error { rows = append(rows, row); return nil }); err != nil {
			return keys, err
		}
		asked += len(next)
	}
	r.seal(w, rows)
	done, err := r.close(ctx, w, func(out *run, makeRoom func() error) error {
		for _, read := range rows {
			if err := makeRoom(); err != nil {
				return err
			} else if row, known := w.current(read); !known {
				left = append(left, read.At)
			} else if row.Values != nil {
				out.add(row, capture.MarkIncremental)
			}
		}
		return nil
	})
	if !done {
		return keys, err
	}
	return append(left, keys[asked:]...), err
}

// eraseKeys goes through the whole table, since a key in an event cannot be turned back
// into SQL exactly. A key that the stream changes meanwhile is left to the stream.
func (r *repair) eraseKeys(ctx context.Context, gone []envelope.Value) (left []envelope.Value, err error) {
	l := r.reader.Layout()
	rows, absent, watched := make([][]envelope.Value, len(gone)), map[string]bool{}, map[string]bool{}
	for i, key := range gone {
		if rows[i] = l.Events.RowOfKey(key); rows[i] == nil {
			return gone, fmt.Errorf("a key to delete is not one of table %s", r.reader.table.ID)
		}
		key := keyOf(l.Events, rows[i])
		absent[key], watched[key] = true, true
	}
	w, closeWindow := r.openWindow(l.Events, rowNamer{})
	defer closeWindow()
	r.change(func() { w.seal(watched) })
	if err := r.strikeOff(ctx, absent); err != nil {
		return gone, err
	}
	done, err := r.close(ctx, w, func(out *run, makeRoom func() error) error {
		for _, row := range rows {
			if key := keyOf(l.Events, row); absent[key] && w.changed[key] == nil {
				if err := makeRoom(); err != nil {
					return err
				}
				out.begin()
				r.emitter.Erase(l.Events, copyValues(row, r.emitter.Arena()), r.source.Block(l.Events.ID, Incremental))
				r.deleted, absent[key] = r.deleted+1, false
			}
		}
		return nil
	})
	if !done {
		return gone, err
	}
	return nil, err
}

// strikeOff removes the keys that the table has.
func (r *repair) strikeOff(ctx context.Context, absent map[string]bool) (err error) {
	const chunk = 10_000
	e := r.reader.Layout().Emitter
	each := func(row Row) error {
		defer e.Discard()
		if row.Values == nil {
			return fmt.Errorf("a row of %s cannot be decoded, so no key is known to be gone", r.reader.table.ID)
		}
		if key := keyOf(row.Table, row.Values); absent[key] && e.Reread(row.Table, row.Values, r.reader.Block(), capture.MarkIncremental) {
			delete(absent, key)
		}
		return e.Refused()
	}
	if r.reader.whole {
		return r.reader.Read(ctx, Query{}, each)
	}
	for q := (Query{Limit: chunk}); ; {
		if q.After, err = readChunk(ctx, r.reader, q, each); q.After == nil || err != nil {
			return err
		}
	}
}
