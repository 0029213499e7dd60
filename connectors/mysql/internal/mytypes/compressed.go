package mytypes

import (
	"bytes"
	"compress/flate"
	"io"
	"sync"

	"github.com/spoorcdc/spoor/envelope"
)

var errCompressed = malformed("a compressed value")

// The first byte of a value in one of MariaDB's COMPRESSED columns is 0 if the
// rest is stored as it is. Otherwise it has these fields.
const (
	methodMask, methodZlib = 0xf0, 0x80
	flagNoWrapper          = 0x08
	lengthSizeMask         = 0x07

	zlibHeaderSize = 2
	// bestDeflateRatio bounds what a cell can make us allocate.
	bestDeflateRatio = 1032
)

type inflater struct {
	source bytes.Reader
	stream io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return &inflater{stream: flate.NewReader(nil)} }}

func inflated(decode Decoder) Decoder {
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		plain, ok := inflate(cell, a)
		if !ok {
			return envelope.Value{}, errCompressed
		}
		return decode(plain, a)
	}
}

func inflate(cell []byte, a *envelope.Arena) (plain []byte, ok bool) {
	if len(cell) == 0 || cell[0] == 0 {
		return cell[min(len(cell), 1):], true
	}
	lengthEnd := 1 + int(cell[0]&lengthSizeMask)
	start := lengthEnd
	if cell[0]&flagNoWrapper == 0 {
		start += zlibHeaderSize
	}
	if cell[0]&methodMask != methodZlib || len(cell) < start {
		return nil, false
	}
	size := bigEndian(cell[1:lengthEnd])
	if size > uint64(len(cell))*bestDeflateRatio {
		return nil, false
	}
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	defer z.source.Reset(nil)
	z.source.Reset(cell[start:])
	if z.stream.(flate.Resetter).Reset(&z.source, nil) != nil {
		return nil, false
	}
	// Asking for a byte more shows that the stream ends where it should.
	plain = a.Reserve(int(size) + 1)[:size+1]
	n, _ := io.ReadFull(z.stream, plain)
	return a.Keep(plain[:n]), uint64(n) == size
}
