//go:build large

package faults

import "testing"

func TestReloads(t *testing.T) {
	for _, f := range []fixture{postgres, mysql, sqlServer} {
		t.Run(f.name, func(t *testing.T) {
			f.name, f.reloads, f.halved = f.name+" with reloads", true, false
			check(t, f)
		})
	}
}
