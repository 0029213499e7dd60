package conn

import (
	"bytes"
	"io"
	"reflect"
	"testing"
	"testing/iotest"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
)

// FuzzResult takes packets that each follow a length of one byte. How the network cuts
// them must not matter.
func FuzzResult(f *testing.F) {
	const definition, end = "\x0c\x03def\x01d\x01t\x01t\x01c", "\x05\xfe\x00\x00\x02\x00"
	f.Add([]byte("\x01\x02" + definition + definition + end + "\x04\x02hi\xfb" + "\x05\x00\xfc\x01\x00x" + end))
	f.Add([]byte("\x0b\xff\x15\x04#28000no"))
	f.Add([]byte("\x07\x00\x00\x00\x02\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, input []byte) {
		var wire []byte
		for rest, sequence := input, byte(0); len(rest) > 0; sequence++ {
			size := min(int(rest[0]), len(rest)-1)
			wire, rest = append(appendHeader(wire, size, sequence), rest[1:1+size]...), rest[1+size:]
		}
		read := func(from io.Reader) (r Result, err error) {
			c := &Conn{packets: packets{from: from}}
			_, err = c.readResult(&r.Columns, func(cells [][]byte) error {
				if len(cells) != len(r.Columns) {
					t.Fatalf("%d columns have %d cells", len(r.Columns), len(cells))
				}
				r.Rows = append(r.Rows, []string{string(bytes.Join(cells, []byte{0}))})
				return nil
			})
			return r, err
		}
		fuzzing.Bounded(t, len(input), func() {
			whole, err := read(bytes.NewReader(wire))
			if cut, cutErr := read(iotest.OneByteReader(bytes.NewReader(wire))); !reflect.DeepEqual(whole, cut) || !reflect.DeepEqual(err, cutErr) {
				t.Fatalf("got %q, %v; and byte by byte %q, %v", whole, err, cut, cutErr)
			}
		})
	})
}
