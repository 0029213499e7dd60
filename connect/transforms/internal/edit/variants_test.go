package edit

import (
	"strconv"
	"testing"

	"github.com/spoorcdc/spoor/envelope"
)

func TestVariantsAreBoundedAndBorrowNothing(t *testing.T) {
	var cache Variants[string]
	var lent []byte
	shape := envelope.NewShape(envelope.Shape{})
	get := func(i int) string {
		lent = strconv.AppendInt(lent[:0], int64(i), 10)
		plan, _ := cache.Get(shape, envelope.Bytes(lent).Text(), func(text string) (string, error) { return text, nil })
		return plan
	}
	if first, _ := get(1), get(2); first != "1" || get(1) != "1" || get(2) != "2" {
		t.Errorf("a plan changed with the bytes that it was made from")
	}
	const most = variantsBudget / variantCost
	for i := range 2 * most {
		if got := get(i); got != strconv.Itoa(i) || len(cache.plans) > most {
			t.Fatalf("variant %d: got %q, with %d in the cache", i, got, len(cache.plans))
		}
	}
}
