package converters

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// Each line of the file has the start of the SHA-256 of this text as Java 17 encoded it,
// and Java's names for that character set.
func TestCharsetsGiveJavasBytes(t *testing.T) {
	var text []rune
	for r := range rune(0x10000) {
		if !utf16.IsSurrogate(r) {
			text = append(text, r)
		}
	}
	text = append(text, 0x1f600, 0x20087)
	recorded, err := os.ReadFile("testdata/charsets.txt")
	if err != nil {
		t.Fatal(err)
	}
	for names := range charsets() {
		for name := range strings.FieldsSeq(names) {
			c, err := parseCharset(strings.ToLower(name))
			data := []byte(string(text))
			if c.appendRune != nil {
				data = c.reencode(data, 0)
			}
			sum := sha256.Sum256(data)
			if err != nil || !slices.ContainsFunc(strings.Split(string(recorded), "\n"), func(line string) bool {
				return strings.HasPrefix(line, fmt.Sprintf("%x ", sum[:8])) && slices.Contains(strings.Fields(line), strings.ToLower(name))
			}) {
				t.Errorf("%s differs from Java's: %v", name, err)
			}
		}
	}
}
