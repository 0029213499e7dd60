package capture

import (
	"context"
	"errors"

	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Teller makes DDL events for a database whose log has no DDL, from the differences
// between what it sees and a book of what it has told.
type Teller struct {
	*tabledef.Book
	emitter  *Emitter
	rules    *Rules
	captures func(TableID) (bool, error)
}

// NewTeller reads the book for an offset, which is nil if the topics start afresh. If the
// book is not begun, the connector must do that. block is the schema of its source block.
func (e *Emitter) NewTeller(ctx context.Context, r *Rules, offset offsets.Offset, block *envelope.Schema, captures func(TableID) (bool, error)) (*Teller, error) {
	t := &Teller{emitter: e, rules: r, captures: captures}
	entries, err := e.out.State().Read(ctx)
	if err == nil {
		t.Book, err = tabledef.OpenBook(entries, offset)
	}
	if err != nil {
		return nil, err
	}
	if offset != nil && !t.IsBegun() {
		e.log.Warn("DDL events begin with today's definitions, since none are stored for the offset; earlier changes give no event")
	}
	for _, object := range t.Objects() {
		if ok, err := t.Watches(TableID(t.Table(object).ID)); err != nil {
			return nil, err
		} else if !ok { // the settings have changed
			t.Put(object, nil)
		}
	}
	return t, e.StartDDL(ctx, r, DDLSource{Block: block, Define: func(id TableID) *tabledef.Table { return t.Table(t.Find(tabledef.Name(id))) }})
}

// Watches reports whether a table has DDL events.
func (t *Teller) Watches(id TableID) (bool, error) {
	captured, err1 := t.captures(id)
	selected, err2 := t.rules.HasDDLEvents(id)
	return captured && selected, errors.Join(err1, err2)
}

// Tell publishes the difference that an update makes, and reports whether the book has
// changed, which then needs an offset. d has all but the definitions.
func (t *Teller) Tell(u tabledef.Update, d DDL, source func(TableID) []envelope.Value) (changed bool, err error) {
	if d.Before, d.After = t.Table(u.Object), u.Table; tabledef.Equal(d.Before, d.After) {
		return false, nil
	}
	watched := false
	if u.Table != nil {
		watched, err = t.Watches(TableID(u.Table.ID))
	}
	if err == nil {
		err = t.emitter.DDL(d, source)
	}
	if err != nil {
		return false, err
	}
	if !watched {
		u.Table = nil
	}
	t.Put(u.Object, u.Table)
	return true, nil
}

// Secure stores what the offset of the open batch needs of the book.
func (t *Teller) Secure(ctx context.Context, offset offsets.Offset) error {
	return t.Book.Secure(ctx, t.emitter.out.State(), t.emitter.batch, offset)
}
