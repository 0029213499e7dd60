//go:build large

package faults

import "testing"

func TestCluster(t *testing.T) {
	f := postgres
	f.name, f.clustered = "Three workers", true
	check(t, f)
}
