package pipeline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

func TestTheQueueIsFullWhicheverBudgetHoldsTheTaskUp(t *testing.T) {
	for _, size := range []int{100, queueBudget / 3, queueBudget, 2 * batchBudget} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			p := &Pipeline{}
			out := newOutput(ctx, p, nil, nil)
			go func() {
				for err := error(nil); err == nil; {
					b := new(connect.Batch)
					b.Arena.Copy(make([]byte, size))
					err = out.Send(ctx, b)
				}
			}()
			synctest.Wait()
			if got := p.counts.flow.at(time.Now()); got.Queued != got.QueueLimit {
				t.Errorf("batches of %d bytes wait, with %d of %d bytes taken", size, got.Queued, got.QueueLimit)
			}
			stop()
			synctest.Wait()
			p.counts.flow.endAttempt(time.Now(), false)
			if got := p.counts.flow.at(time.Now()); got.Queued != 0 {
				t.Errorf("%d bytes are taken after the attempt", got.Queued)
			}
		})
	}
}
