//go:build large

package takeover

import (
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestHopsUnderConstantWrites(t *testing.T) {
	inBothModes(t, func(c *cluster) {
		r := startRelay(c, c.java)
		stoppedInside := map[*testbed.Worker]bool{}
		for _, large := range []statement{nil, insert, copyIn} {
			for _, next := range []*testbed.Worker{c.spoor, c.java} {
				if large == nil {
					r.stopAnywhere()
				} else if r.stopInside(large) {
					stoppedInside[r.worker] = true
				}
				r.handTo(next)
			}
		}
		r.finish()
		if len(stoppedInside) != 2 {
			c.Error("one of the two never stopped inside a large transaction")
		}
		for name := range connectors {
			r.audit(name)
			r.expectAnEpochForEachSpell(name)
		}
	})
}

// expectAnEpochForEachSpell matters because the trail lacks what Debezium has published.
func (r *relay) expectAnEpochForEachSpell(connector string) {
	var last int64
	for _, s := range r.stops[connector] {
		if s.by == r.java && s.offset.Epoch != 0 || s.by == r.spoor && s.offset.Epoch <= last {
			r.Errorf("connector %s has left the offset %+v after epoch %d", connector, s.offset, last)
		}
		last = max(last, s.offset.Epoch)
	}
}
