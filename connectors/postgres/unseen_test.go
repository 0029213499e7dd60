package postgres

import (
	"math"
	"slices"
	"testing"
)

func TestAViewHidesRunningAndLaterTransactionsAcrossAnEpoch(t *testing.T) {
	const last = math.MaxUint32
	for _, c := range []struct {
		view
		xids, want []uint32
	}{
		{view{100, 1, []uint32{90, 95}}, []uint32{3, 90, 91, 95, 99, 100, 101, 1 << 30}, []uint32{90, 95, 100, 101}},
		{view{5, 0, []uint32{3, last - 1}}, []uint32{last - 2, last - 1, last, 3, 4, 5}, []uint32{last - 1, 3, 5}},
		{view{last, 4, nil}, []uint32{last - 1, last, 3}, []uint32{last, 3}},
	} {
		if got := c.hidden(c.xids); !slices.Equal(got, c.want) {
			t.Errorf("%v hides %v of %v, want %v", c.view, got, c.xids, c.want)
		}
	}
}
