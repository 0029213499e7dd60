package bank

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

// A draft is a transaction that has not been run: its statements, and the changes
// that they will make. It begins with a new row of the ledger, its witness, which
// tells after a crash whether it committed.
type draft struct {
	bank   *Bank
	random *rand.Rand
	prefix string // of its stamps
	stamps int

	steps           []func(context.Context, Session) error
	changes, undone []audit.Change
	witness         holding
	// taken goes back into the pool after a rollback, and kept after a commit.
	taken, kept []holding
	abandoned   bool // it ends in a rollback
}

func (b *Bank) newDraft(random *rand.Rand) *draft {
	d := &draft{bank: b, random: random, prefix: fmt.Sprintf("stamp-%d-", b.serial.Add(1))}
	d.exec(b.dialect.Begin)
	d.witness = d.insert(ledger)
	d.keep(d.witness)
	return d
}

func (d *draft) exec(sql string) {
	d.steps = append(d.steps, func(ctx context.Context, s Session) error { return s.Exec(ctx, sql) })
}

func (d *draft) expect(op audit.Op, events ...audit.Event) {
	d.changes = append(d.changes, audit.Change{Op: op, Events: events})
}

func (d *draft) take(table string) (holding, bool) {
	h, ok := d.bank.take(table, d.random)
	if ok {
		d.taken = append(d.taken, h)
	}
	return h, ok
}

func (d *draft) keep(rows ...holding) { d.kept = append(d.kept, rows...) }

func (d *draft) stamp() string {
	d.stamps++
	return fmt.Sprintf("%s%d.", d.prefix, d.stamps)
}

func (d *draft) newRow(table string, amount int64) holding {
	return holding{audit.Key{Table: table, ID: d.bank.serial.Add(1)}, audit.Row{Amount: amount, Stamp: d.stamp()}}
}

func (h holding) event(op audit.Op) audit.Event { return audit.Event{Key: h.Key, Op: op, Row: h.Row} }

func (h holding) removal() []audit.Event {
	return []audit.Event{{Key: h.Key, Op: audit.Delete}, {Key: h.Key, Op: audit.Tombstone}}
}

func (d *draft) insert(table string) holding {
	h := d.newRow(table, 0)
	d.exec(fmt.Sprintf("INSERT INTO %s (id, amount, stamp) VALUES (%d, 0, '%s')", table, h.ID, h.Stamp))
	d.expect(audit.Create, h.event(audit.Create))
	return h
}

func (d *draft) insertWith(column string) holding {
	h := d.newRow(ledger, 0)
	h.Extra = formatExtra(column, h.ID)
	d.exec(fmt.Sprintf("INSERT INTO %s (id, amount, stamp, %s) VALUES (%d, 0, '%s', %[3]d)", ledger, column, h.ID, h.Stamp))
	d.expect(audit.Create, h.event(audit.Create))
	return h
}

func (d *draft) copyRows(table string, n int, amount int64) []holding {
	added, rows := make([]holding, n), make([][]any, n)
	for i := range added {
		h := d.newRow(table, amount)
		added[i], rows[i] = h, []any{h.ID, h.Amount, h.Stamp}
		d.expect(audit.Create, h.event(audit.Create))
	}
	d.steps = append(d.steps, func(ctx context.Context, s Session) error { return s.Copy(ctx, table, rows) })
	return added
}

// add leaves the arithmetic to the database, so that a journal which has gone
// wrong cannot agree with the feed.
func (d *draft) add(h holding, amount int64) holding {
	h.Amount, h.Stamp = h.Amount+amount, d.stamp()
	d.exec(fmt.Sprintf("UPDATE %s SET amount = amount + %d, stamp = '%s' WHERE id = %d", h.Table, amount, h.Stamp, h.ID))
	d.expect(audit.Update, h.event(audit.Update))
	return h
}

func (d *draft) changeKey(h holding) holding {
	moved := d.newRow(h.Table, h.Amount)
	d.exec(fmt.Sprintf("UPDATE %s SET id = %d, stamp = '%s' WHERE id = %d", h.Table, moved.ID, moved.Stamp, h.ID))
	if d.bank.dialect.SplitsKeyChanges {
		d.expect(audit.Delete, h.removal()...)
		d.expect(audit.Create, moved.event(audit.Create))
	} else {
		d.expect(audit.Update, append(h.removal(), moved.event(audit.Create))...)
	}
	return moved
}

func (d *draft) delete(h holding) {
	d.exec(fmt.Sprintf("DELETE FROM %s WHERE id = %d", h.Table, h.ID))
	d.expect(audit.Delete, h.removal()...)
}

// undo rolls back to a savepoint whatever work does.
func (d *draft) undo(work func()) {
	d.exec(d.bank.dialect.Savepoint)
	n := len(d.changes)
	work()
	d.undone, d.changes = append(d.undone, d.changes[n:]...), d.changes[:n]
	d.exec(d.bank.dialect.RollbackToSavepoint)
}
