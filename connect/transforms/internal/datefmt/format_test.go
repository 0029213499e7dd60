package datefmt

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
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

func FuzzParse(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-02-30T01:02:03.4+05:30", int64(-1<<63))
	f.Add("G yy MMMM W EEE hh a z ''", "BC 69 February 2 Mon 12 PM GMT-8:00 '", int64(1<<63-1))
	f.Add("YYYYwwuKkFDZ", "20245311111-0800", int64(0))
	f.Add(letters, "", int64(-12219292800001))
	f.Fuzz(func(t *testing.T, pattern, text string, millis int64) {
		fuzzing.Bounded(t, len(pattern)+len(text), func() {
			if format, err := Compile(pattern); err == nil {
				format.Parse(text)
				format.Parse(string(format.Append(nil, millis)))
			}
		})
	})
}
