package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// worthKeeping is the size beyond which a buffer that grew for one huge event is
// let go again.
const worthKeeping = 4 << 20

// readOn reads until buf has size bytes. It grows with what comes, so that a wrong
// size costs no memory.
func readOn(buf []byte, from io.Reader, size int) ([]byte, error) {
	for len(buf) < size {
		step := min(size-len(buf), max(3*len(buf), 64<<10))
		buf = slices.Grow(buf, step)
		n, err := io.ReadFull(from, buf[len(buf):len(buf)+step])
		if buf = buf[:len(buf)+n]; err != nil {
			return buf, err
		}
	}
	return buf, nil
}

// An unzipper inflates the statements and rows of MariaDB's log_bin_compress.
type unzipper struct {
	source bytes.Reader
	zlib   io.ReadCloser
	buf    []byte
}

// unzip lends its result until the next call.
func (u *unzipper) unzip(data []byte) (_ []byte, err error) {
	c := cursor{rest: data}
	header, size := c.uint(1), uint64(0)
	for _, b := range c.take(header & 7) {
		size = size<<8 | uint64(b)
	}
	if c.short || header&0xf0 != 0x80 || size > largestEvent {
		return nil, errMalformed
	}
	if u.source.Reset(c.rest); u.zlib == nil {
		u.zlib, err = zlib.NewReader(&u.source)
	} else {
		err = u.zlib.(zlib.Resetter).Reset(&u.source, nil)
	}
	if err != nil {
		u.zlib = nil
		return nil, errMalformed
	}
	if cap(u.buf) > worthKeeping && size < worthKeeping {
		u.buf = nil
	}
	// Asking for one more byte has zlib check its sum, and shows that none is left.
	u.buf, _ = readOn(u.buf[:0], u.zlib, int(size)+1)
	if _, err = u.zlib.Read(u.buf[:cap(u.buf)][len(u.buf):]); uint64(len(u.buf)) != size || !errors.Is(err, io.EOF) {
		return nil, errMalformed
	}
	return u.buf, nil
}

// A payload gives the events of a compressed transaction of MySQL's one by one,
// so that its size does not matter.
type payload struct {
	zstd   *zstd.Decoder
	source bytes.Reader
	events io.Reader // nil between transactions
	left   uint64
	buf    []byte
}

// open takes the event's body, or its start and a reader of the rest.
func (p *payload) open(body []byte, rest io.Reader) (err error) {
	const end, compressedSize, method, plainSize = 0, 1, 2, 3
	const byZstd, byNone = 0, 255
	fields := [...]uint64{method: byNone, plainSize: 0}
	c := cursor{rest: body}
	for field := c.packed(); field != end; field = c.packed() {
		if value := (cursor{rest: c.take(c.packed())}); field < uint64(len(fields)) {
			fields[field] = value.packed()
		}
	}
	if c.short {
		return errMalformed
	}
	p.source.Reset(c.rest)
	var from io.Reader = &p.source
	if rest != nil {
		from = io.MultiReader(from, rest)
	}
	switch fields[method] {
	case byNone:
		p.events, p.left = from, fields[compressedSize]
	case byZstd:
		if p.zstd == nil {
			const levelTwentyTwo = 1 << 27
			if p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(levelTwentyTwo)); err != nil {
				return err
			}
		}
		p.events, p.left = p.zstd, fields[plainSize]
		return p.zstd.Reset(from)
	default:
		return fmt.Errorf("spoor does not know compression method %d; turn binlog_transaction_compression off", fields[method])
	}
	return nil
}

// next lends the next event, or returns nil after the last.
func (p *payload) next() (_ []byte, err error) {
	if cap(p.buf) > worthKeeping {
		p.buf = nil
	}
	p.buf, err = readOn(p.buf[:0], p.events, headerSize)
	if len(p.buf) == 0 && errors.Is(err, io.EOF) && p.left == 0 {
		p.events = nil
		p.source.Reset(nil)
		return nil, nil
	}
	if err == nil {
		size := uint64(le.Uint32(p.buf[sizeAt:]))
		if size < headerSize || size > min(p.left, largestEvent) {
			return nil, errMalformed
		}
		p.left -= size
		p.buf, err = readOn(p.buf, p.events, int(size))
	}
	if err != nil {
		// Not wrapped: an early end here is no lost connection.
		return nil, fmt.Errorf("%w: %s", errMalformed, err.Error())
	}
	return p.buf, nil
}

func (p *payload) close() {
	if p.zstd != nil {
		p.zstd.Close()
	}
}
