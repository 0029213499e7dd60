// Package fuzzing has what the fuzz targets of spoor's parsers share.
package fuzzing

import (
	"runtime/metrics"
	"testing"
)

const (
	// allowance covers first buffers, and the lag of the runtime's count.
	allowance = 4 << 20
	// perByte is twice what deflate can make of one.
	perByte = 2 << 10
)

// Bounded fails the test if parse allocates out of proportion to an input of so many
// bytes, as when it trusts a length. No other test may run meanwhile.
func Bounded(t testing.TB, size int, parse func()) {
	t.Helper()
	before := allocated()
	parse()
	if spent := allocated() - before; spent > allowance+perByte*uint64(size) {
		t.Fatalf("an input of %d bytes took %d bytes of memory", size, spent)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
