package conn

import (
	"io"
)

const (
	headerSize = 4
	// FullPacket is the size of a packet whose message goes on in the next one.
	FullPacket   = 1<<24 - 1
	packetBuffer = 64 << 10
)

func payloadSize(header []byte) int { return int(header[0]) | int(header[1])<<8 | int(header[2])<<16 }

func appendHeader(dst []byte, size int, sequence byte) []byte {
	return append(dst, byte(size), byte(size>>8), byte(size>>16), sequence)
}

// packets frames what a connection reads.
type packets struct {
	from       io.Reader
	buf        []byte
	start, end int // what buf holds that is not yet given out
	sequence   byte
}

// next lends the next packet's payload until the next call. After an error of
// the reader it can be called again.
func (p *packets) next() ([]byte, error) {
	for {
		held, size := p.buf[p.start:p.end], headerSize
		if len(held) >= headerSize {
			if size += payloadSize(held); len(held) >= size {
				// A server that kills a session numbers its last word as it likes.
				if held[3] != p.sequence && (size == headerSize || held[headerSize] != 0xff) {
					return nil, errProtocol
				}
				p.sequence++
				p.start += size
				return held[headerSize:size:size], nil
			}
		}
		p.makeRoom(size)
		n, err := p.from.Read(p.buf[p.end:])
		if p.end += n; n == 0 && err != nil {
			return nil, err
		}
	}
}

// makeRoom moves the held bytes to the front of a buffer that can take a packet
// of the given size. One that grew for a huge row is let go again.
func (p *packets) makeRoom(size int) {
	const worthKeeping = 4 << 20
	held := p.buf[p.start:p.end]
	if size > len(p.buf) || len(p.buf) > worthKeeping && size > headerSize && size <= packetBuffer {
		p.buf = make([]byte, max(size+size/8, packetBuffer))
	} else if p.start == 0 {
		return
	}
	p.start, p.end = 0, copy(p.buf, held)
}
