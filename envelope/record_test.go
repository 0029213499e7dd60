package envelope

import (
	"strings"
	"testing"
)

func TestPlansForgetInferredShapesByTheirCost(t *testing.T) {
	large := Schema{Type: TypeStruct, Name: strings.Repeat("n", maxCost/16)}.Intern()
	for _, inferred := range []bool{false, true} {
		var plans Plans[int]
		first := NewShape(Shape{Value: large, Inferred: inferred})
		plans.Put(first, 1)
		plans.Get(first)
		for range 10 {
			plans.Put(NewShape(*first), 2)
		}
		if _, kept := plans.Get(first); kept == inferred {
			t.Errorf("inferred: %t, but kept: %t", inferred, kept)
		}
	}
}
