//go:build large

package faults

import "testing"

func TestParallelSnapshots(t *testing.T) {
	for _, f := range []fixture{postgres, mysql, sqlServer} {
		t.Run(f.name, func(t *testing.T) {
			f.name, f.loads = f.name+", in snapshots", true
			check(t, f)
		})
	}
}
