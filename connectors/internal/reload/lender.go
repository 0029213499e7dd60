package reload

import (
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A lender is a [tabular.TableReader].
type lender struct {
	Reader
	engine *Engine
	// whole is set if the table cannot be read in chunks.
	whole bool
	table Table
}

// Open connects to the source anew, to read one table.
func (e *Engine) Open(ctx context.Context, table string) (tabular.TableReader, error) {
	l, err := e.lend(ctx, table)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// lend also opens a table whose changes do not arrive.
func (e *Engine) lend(ctx context.Context, name string) (*lender, error) {
	t, r, err := e.open(ctx, name, "", func(l listing, name string) (Table, error) {
		if t, ok := l.named(name); ok {
			return t, nil
		}
		return Table{}, &tabular.RefusedError{Err: fmt.Errorf("table %s: %w", name, errNotCaptured)}
	})
	if err != nil {
		return nil, err
	}
	err = checkOrder(ctx, r, Query{})
	_, whole := errors.AsType[unordered](err)
	if err != nil && !whole {
		r.Close()
		return nil, err
	}
	return &lender{r, e, whole, t}, nil
}

// Read tells a query that has failed because of DDL which the stream had yet to reach.
func (l *lender) Read(ctx context.Context, q Query, each func(Row) error) error {
	var own error
	err := l.Reader.Read(ctx, q, func(row Row) error { own = each(row); return own })
	if err == nil || own != nil || l.table.Version == nil || ctx.Err() != nil {
		return err
	}
	e, altered := l.engine, false
	r, failure := e.source.Open(ctx, l.table, "")
	if failure != nil {
		return err
	}
	defer r.Close()
	failure = e.atMark(ctx, r, nil, func(context.Context, offsets.Commit) error {
		altered = e.source.Version(l.table.ID) != l.table.Version
		return nil
	})
	if altered {
		return tabular.ErrAltered
	}
	return errors.Join(err, failure)
}

func (l *lender) Shape() *envelope.Shape { return l.Layout().Events.Shape() }

func (l *lender) Placeholders() []envelope.Value {
	return l.Layout().Events.ByField(l.Layout().Placeholders)
}

func (l *lender) Scan(ctx context.Context, after tabular.RowID, limit int, each func(tabular.RowID, *envelope.Record) error) (tabular.RowID, error) {
	if l.whole {
		return nil, l.Read(ctx, Query{}, l.asRecords(each))
	}
	from, err := cursorOf(after)
	if err != nil {
		return nil, err
	}
	last, err := readChunk(ctx, l, Query{After: from, Limit: max(limit, 1)}, l.asRecords(each))
	return last.rowID(), err
}

func (l *lender) Fetch(ctx context.Context, rows []tabular.RowID, each func(tabular.RowID, *envelope.Record) error) error {
	keys, err := cursorsOf(rows)
	if err != nil {
		return err
	}
	return readKeys(ctx, l, Query{}, keys, l.asRecords(each))
}

func cursorsOf(rows []tabular.RowID) (keys []Cursor, err error) {
	keys = make([]Cursor, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		if keys[i], err = cursorOf(rows[i]); keys[i] == nil && err == nil {
			err = errors.New("a row of a table with no usable key cannot be read again")
		}
	}
	return keys, err
}

func (l *lender) asRecords(each func(tabular.RowID, *envelope.Record) error) func(Row) error {
	e := l.Layout().Emitter
	return func(row Row) error {
		defer e.Discard()
		if row.Values == nil || !e.Reread(row.Table, row.Values, l.Block(), capture.MarkIncremental) {
			return e.Refused()
		}
		if l.whole {
			row.At = nil
		}
		return each(row.At.rowID(), &e.Batch().Records[0])
	}
}

func (l *lender) KeyTag() string { return l.Layout().Events.KeyTag() }

func (l *lender) Omissions() (sentences []string) {
	for _, skip := range []struct{ op, plural string }{{capture.OpCreate, "inserts"}, {capture.OpUpdate, "updates"}, {capture.OpDelete, "deletes"}} {
		if l.Layout().Events.Skips(skip.op) {
			sentences = append(sentences, fmt.Sprintf("The settings leave out %s of %s: see skipped.operations, and the rules' skip.", skip.plural, l.table.ID))
		}
	}
	if l.table.Override != "" {
		sentences = append(sentences, fmt.Sprintf("A snapshot reads %s by snapshot.select.statement.overrides, which may leave out rows.", l.table.ID))
	}
	return sentences
}
