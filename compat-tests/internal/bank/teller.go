package bank

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

const (
	tellers = 3
	// farBehind is about five seconds of business.
	farBehind      audit.Tick = 600
	alterationStep            = 500 * time.Millisecond
	retryPause                = 50 * time.Millisecond
)

// Run does business until closing is closed, and outwaits a database that is
// away. When it returns the journal is complete, unless ctx has ended.
func (b *Bank) Run(ctx context.Context, closing <-chan struct{}) {
	var staff sync.WaitGroup
	employ := func(work func(*teller)) {
		staff.Go(func() {
			t := &teller{Bank: b, closing: closing}
			defer t.hangUp()
			work(t)
		})
	}
	for i := range uint64(tellers) {
		employ(func(t *teller) { t.serve(ctx, i) })
	}
	employ(func(t *teller) { t.alter(ctx) })
	staff.Wait()
}

func (b *Bank) mustCommit(ctx context.Context, d *draft) error {
	t := &teller{Bank: b}
	defer t.hangUp()
	if !t.run(ctx, d) {
		return errors.Join(errors.New("the transaction did not commit"), b.Trouble())
	}
	return nil
}

// A teller runs one transaction at a time.
type teller struct {
	*Bank
	closing <-chan struct{}
	session Session // nil after an error
}

func (t *teller) serve(ctx context.Context, number uint64) {
	for random := t.random(number); t.rest(ctx, time.Duration(random.Int64N(int64(t.longestBreak())))); {
		d := t.newDraft(random)
		d.improvise()
		t.run(ctx, d)
	}
}

// longestBreak leaves the processors to the faults. It grows while the feed is far
// behind, which on a busy machine might otherwise never catch up.
func (t *teller) longestBreak() time.Duration {
	if audit.Tick(t.clock.Load())-t.Consumed() > farBehind {
		return time.Second
	}
	return 100 * time.Millisecond
}

// alter adds a column, writes a row that uses it, deletes the row and drops the
// column, over and over. A row that outlived its column would change with no event.
func (t *teller) alter(ctx context.Context) {
	for n := 1; t.dialect.AddColumn != ""; n++ {
		column := fmt.Sprint("extra_", n)
		define := func(format string) bool {
			return t.use(ctx, func(s Session) error { return s.Exec(ctx, fmt.Sprintf(format, ledger, column)) }) == nil
		}
		var row holding
		for _, step := range []func() (done bool){
			func() bool { return define(t.dialect.AddColumn) },
			func() bool { d := t.newDraft(nil); row = d.insertWith(column); return t.run(ctx, d) },
			func() bool { d := t.newDraft(nil); d.delete(row); return t.run(ctx, d) },
			func() bool { return define(t.dialect.DropColumn) },
		} {
			for done := false; !done; done = step() {
				if !t.rest(ctx, alterationStep) {
					return
				}
			}
		}
	}
}

// rest reports whether to go on.
func (t *teller) rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-t.closing:
	case <-ctx.Done():
	}
	return false
}

// run runs a draft, and enters it in the journal before any other transaction can
// have its rows.
func (t *teller) run(ctx context.Context, d *draft) (committed bool) {
	var asked audit.Tick
	err := t.use(ctx, func(s Session) error {
		for _, step := range d.steps {
			if err := step(ctx, s); err != nil {
				return err
			}
		}
		if d.abandoned {
			return s.Exec(ctx, "ROLLBACK")
		}
		asked = t.announce(d)
		return s.Exec(ctx, "COMMIT")
	})
	committed = asked != 0 && (err == nil || t.witnessed(ctx, d))

	entry, free := audit.Transaction{Changes: d.changes, Undone: d.undone, Asked: asked, Done: t.Now()}, d.kept
	if !committed {
		entry.Changes, entry.Undone, entry.Asked, free = nil, append(d.undone, d.changes...), entry.Done, d.taken
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.journal = append(t.journal, entry)
	for _, h := range free {
		t.pool[h.Table] = append(t.pool[h.Table], h)
	}
	return committed
}

func (t *teller) announce(d *draft) audit.Tick {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.Now()
	t.askedAt[d.witness.Stamp] = now
	return now
}

// witnessed settles a commit that got no answer. Only the server's end breaks a
// teller's connection, so the commit is over by the time that another one works.
func (t *teller) witnessed(ctx context.Context, d *draft) bool {
	var rows []map[string]any
	look := func(s Session) (err error) {
		rows, err = s.Query(ctx, fmt.Sprintf("SELECT id FROM %s WHERE id = %d", ledger, d.witness.ID))
		return err
	}
	for t.use(ctx, look) != nil && ctx.Err() == nil {
		time.Sleep(retryPause)
	}
	return len(rows) > 0
}

// use lends the session, and gives it up after an error, which also ends its transaction.
func (t *teller) use(ctx context.Context, work func(Session) error) (err error) {
	if t.session == nil {
		t.session, err = t.dialect.Connect(ctx)
	}
	if err == nil {
		err = work(t.session)
	}
	if err != nil {
		t.trouble.Store(&err)
		t.hangUp()
	}
	return err
}

func (t *teller) hangUp() {
	if t.session != nil {
		t.session.Close()
		t.session = nil
	}
}
