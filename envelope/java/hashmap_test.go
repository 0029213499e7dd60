package java

import (
	"strings"
	"testing"
)

// The expected values are those of a JVM.
func TestHashesAndOrdersAreJavas(t *testing.T) {
	for s, want := range map[string]int32{"": 0, "server": -905826493, "größe": 98762257, "😀": 1772899} {
		if got := int32(StringHash(s)); got != want {
			t.Errorf("the hash of %q is %d, want %d", s, got, want)
		}
	}
	for inserted, want := range map[string]string{
		"database server":           "server database",
		"BB Aa":                     "BB Aa", // one hash
		"q a b c d e f g h i j k":   "q a b c d e f g h i j k",
		"q a b c d e f g h i j k l": "a b c d e f g h i j k l q", // the map has grown
	} {
		keys := strings.Fields(inserted)
		if SortAsHashMap(keys); strings.Join(keys, " ") != want {
			t.Errorf("%s gives %v, want %s", inserted, keys, want)
		}
	}
}
