package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// One transaction in this many is dropped half-read, as by an application that
// crashes, and the consumer opened again from the bookmark before it.
const (
	crashOdds     = 300
	loadCrashOdds = 3
)

// A follower is an application that uses the consistent consumer all through a round.
type follower struct {
	config trail.Config
	bank   *bank.Bank
	random *rand.Rand

	changes atomic.Int64 // read so far, also in vain
	failure atomic.Pointer[error]

	// These are its own until run returns.
	deliveries  []audit.Delivery
	epoch       int64
	resumptions int
}

var errCrash = errors.New("the application crashes")

func (f *follower) run(ctx context.Context) {
	for {
		err := f.consume(ctx)
		if ctx.Err() != nil {
			return
		}
		if !errors.Is(err, errCrash) {
			f.failure.Store(&err)
			return
		}
		f.resumptions++
	}
}

func (f *follower) consume(ctx context.Context) error {
	consumer, err := trail.Open(ctx, f.config)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		tx, err := consumer.Next(ctx)
		if err != nil {
			return err
		}
		d, err := f.read(ctx, tx)
		if err != nil {
			return err
		}
		if len(f.deliveries) > 0 && (tx.NewEpoch || tx.Epoch != f.epoch) {
			return fmt.Errorf("epoch %d follows epoch %d, though nobody has touched the offsets", tx.Epoch, f.epoch)
		}
		f.deliveries, f.epoch = append(f.deliveries, d), tx.Epoch
		f.config.From, f.config.FromBeginning = tx.Bookmark, false
		if !d.Load && len(d.Changes) > 0 && len(d.Changes[0].Events) > 0 {
			f.bank.Consume(d.Changes[0].Events[0].Row.Stamp)
		}
	}
}

func (f *follower) read(ctx context.Context, tx *trail.Transaction) (audit.Delivery, error) {
	d, odds := audit.Delivery{Load: tx.Load}, crashOdds
	if tx.Load {
		odds = loadCrashOdds
	}
	crashes := f.random.IntN(odds) == 0
	for change, err := range tx.Changes(ctx) {
		if err != nil {
			return d, err
		}
		if crashes && len(d.Changes) > 0 {
			return d, errCrash
		}
		c := audit.Change{Op: audit.Op(change.Op)}
		for _, r := range change.Records {
			e, err := bank.ParseEvent(r.Topic, r.Key, r.Value)
			if err != nil {
				return d, err
			}
			if !strings.HasSuffix(change.Table, "."+e.Key.Table) {
				return d, fmt.Errorf("a change of table %s has %s", change.Table, e)
			}
			c.Events = append(c.Events, e)
		}
		d.Changes = append(d.Changes, c)
		f.changes.Add(1)
	}
	return d, nil
}
