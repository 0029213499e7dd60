package apache

import (
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/envelope"
)

func TestALiteralThatIsNestedTooDeepStaysAText(t *testing.T) {
	for depth, want := range map[int]envelope.Type{deepestLiteral: envelope.TypeArray, deepestLiteral + 1: envelope.TypeString} {
		if got := parseLiteral(strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth)).schema.Type; got != want {
			t.Errorf("%d levels give %s, want %s", depth, got, want)
		}
	}
}
