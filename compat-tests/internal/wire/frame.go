package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// largestFrame keeps bytes of another protocol from being taken for a length.
const largestFrame = 128 << 20

// A framing says where a frame has its length of four bytes, and how many of the
// frame's bytes that leaves out.
type framing struct{ lengthAt, uncounted int }

func (f framing) read(r *bufio.Reader) ([]byte, error) {
	header, err := r.Peek(f.lengthAt + 4)
	if err != nil {
		return nil, err
	}
	size := f.uncounted + int(binary.BigEndian.Uint32(header[f.lengthAt:]))
	if size < len(header) || size > largestFrame {
		return nil, fmt.Errorf("a frame cannot have %d bytes", size)
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(r, frame)
	return frame, err
}
