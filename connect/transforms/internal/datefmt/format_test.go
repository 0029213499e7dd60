package datefmt

import (
	"testing"

	"pgregory.net/rapid"
)

func TestParsesWhatItWrites(t *testing.T) {
	for _, layout := range []string{"G yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "G yyyy DDD hh mm ss SSS a z", "G yyyy MMMM W EEE kk mm ss SSS Z"} {
		f, err := Compile(layout)
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(t *rapid.T) {
			millis := rapid.Int64Range(-1<<50, 1<<50).Draw(t, "millis")
			text := string(f.Append(nil, millis))
			if got, ok := f.Parse(text); !ok || got != millis {
				t.Fatalf("%s: %q is read as %d, %t", layout, text, got, ok)
			}
		})
	}
}

func TestNoPatternOrTextPanics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, err := Compile(rapid.StringOf(rapid.RuneFrom([]rune(letters+"' -:é"))).Draw(t, "pattern"))
		if err != nil {
			return
		}
		text := string(f.Append(nil, rapid.Int64().Draw(t, "millis")))
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		f.Parse(text[:cut] + rapid.StringOf(rapid.RuneFrom([]rune("0123456789+-: GMT"))).Draw(t, "rest"))
	})
}
