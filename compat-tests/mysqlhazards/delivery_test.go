package mysqlhazards

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestKillUnderWrites(t *testing.T) {
	t.Parallel()
	for name, support := range map[string]string{"at least once": "disabled", "exactly once": "enabled"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worker := testbed.StartWorker(t, workerOptions(map[string]string{"exactly.once.source.support": support}))
			r := newRig(t, testbed.SharedMySQL(t), worker)
			load := r.startLoad()
			r.start("table.include.list=" + r.db.Name + ".item")
			load.flows()
			r.AwaitOffset(`"file"`)
			load.flows()
			worker.Kill(t)
			load.advance()
			load.halt() // or it would write for as long as the dead worker's session lasts
			worker.Start(t)
			load.run()
			load.flows()
			load.finish()
			if support == "enabled" {
				r.hasLoadOnce()
			} else {
				r.hasLoadAtLeastOnce()
			}
			r.consumesLoad()
		})
	}
}

// consumesLoad checks that the consistent consumer gives each transaction of a
// finished load whole, once and in order.
func (r *rig) consumesLoad() {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), testbed.Patience)
	defer cancel()
	consumer, err := trail.Open(ctx, trail.Config{Source: r.name, FromBeginning: true, Client: []kgo.Opt{kgo.SeedBrokers(kafka.BootstrapServers())}})
	r.Must(err)
	defer consumer.Close()
	table := map[int]int{}
	for len(table) <= loadRows {
		tx, err := consumer.Next(ctx)
		r.Must(err)
		changes := 0
		for change, err := range tx.Changes(ctx) {
			r.Must(err)
			r.Same("the table of a change", r.db.Name+".item", change.Table)
			after := r.after(r.decode(change.Records[0]))
			if change.Op == "u" {
				r.Same("n after an update", table[after.ID]+1, after.N)
				changes++
			}
			table[after.ID] = after.N
		}
		if changes != 0 && changes != 2 {
			r.Fatalf("a transaction of two updates has %d", changes)
		}
		for id := range loadRows / 2 {
			r.Same("n in two rows that change together", table[id], table[id+loadRows/2])
		}
	}
	r.Same("the consumer's copy", r.items(), table)
}
