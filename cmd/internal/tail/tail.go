// Package tail prints a source's transactions, for people or as JSON.
package tail

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// A Layout appends the parts of a transaction.
type Layout struct {
	begin  func(dst []byte, t *trail.Transaction) []byte
	change func(dst []byte, c trail.Change, sofar tally) []byte
	end    func(dst []byte, t *trail.Transaction, all tally) []byte
}

type tally struct{ changes, records int }

// heldBytes is how much of a transaction is held back. One that is shorter is
// printed whole or not at all.
const heldBytes = 256 << 10

// Run prints until ctx is done, an error, or the end that config asks for.
func Run(ctx context.Context, config trail.Config, layout Layout, out io.Writer) error {
	consumer, err := trail.Open(ctx, config)
	if err != nil {
		return err
	}
	defer consumer.Close()
	p := printer{layout: layout, out: out}
	for {
		t, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := p.print(t, t.Changes(ctx)); err != nil {
			return err
		}
	}
}

type printer struct {
	layout Layout
	out    io.Writer
	held   []byte
}

func (p *printer) print(t *trail.Transaction, changes iter.Seq2[trail.Change, error]) error {
	p.held = p.layout.begin(p.held[:0], t)
	var n tally
	for change, err := range changes {
		if err != nil {
			return err
		}
		p.held = p.layout.change(p.held, change, n)
		n.changes, n.records = n.changes+1, n.records+len(change.Records)
		if len(p.held) >= heldBytes {
			if _, err := p.out.Write(p.held); err != nil {
				return err
			}
			p.held = p.held[:0]
		}
	}
	p.held = p.layout.end(p.held, t, n)
	_, err := p.out.Write(p.held)
	return err
}
