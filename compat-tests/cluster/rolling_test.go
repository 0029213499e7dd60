package cluster

import "testing"

// At least once is the harder case: only the offset that a stop stores keeps rows from coming twice.
func TestARollingRestartAtLeastOnce(t *testing.T) { rollingRestart(newRig(t)) }

func rollingRestart(r *rig) {
	r.join(3)
	r.capture("a", "b", "c")
	r.settle()
	stopLoad := r.load()
	for _, w := range r.workers {
		r.expectEachRowOnce()
		w.Stop(r)
		r.expectNothingRunsOn(w)
		r.settle()
		w.Start(r)
		r.settle()
	}
	stopLoad()
	r.insert()
	r.expectEachRowOnce()
}
