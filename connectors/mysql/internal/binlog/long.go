package binlog

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

// A longEvent gathers an event of 16 MB or more from its packets.
//
// Of a compressed transaction only the start stays in memory. The rest goes to a
// temporary file rather than straight to the inflater, since its checksum comes
// last, and no row may be published before that is verified.
type longEvent struct {
	head      []byte
	size, got int
	summed    int // how many bytes the checksum covers
	sum       uint32
	trailer   []byte
	file      *os.File
}

func newLongEvent(first []byte, checksummed bool) (*longEvent, error) {
	l := &longEvent{size: int(le.Uint32(first[sizeAt:]))}
	if l.summed = l.size; checksummed {
		l.summed -= checksumSize
	}
	if l.size < len(first) || l.size > largestEvent {
		return nil, fmt.Errorf("an event of %d bytes: %w", l.size, errMalformed)
	}
	if first[typeAt] != typePayload {
		l.head = make([]byte, 0, l.summed)
		return l, nil
	}
	const roomForFields = 256
	l.head = make([]byte, 0, headerSize+roomForFields)
	var err error
	if l.file, err = os.CreateTemp("", "spoor-binlog-"); err != nil {
		return nil, errSpool(err)
	}
	_ = os.Remove(l.file.Name()) // so that a crash leaves nothing; where an open file cannot go, close tries again
	return l, nil
}

func errSpool(err error) error {
	return fmt.Errorf("hold a large compressed transaction: %w; point TMPDIR at a folder with 1 GB of room", err)
}

func (l *longEvent) add(piece []byte) error {
	if len(piece) > l.size-l.got {
		return errMalformed
	}
	n := max(0, min(len(piece), l.summed-l.got))
	l.got += len(piece)
	l.sum, l.trailer = crc32.Update(l.sum, crc32.IEEETable, piece[:n]), append(l.trailer, piece[n:]...)
	kept := min(n, cap(l.head)-len(l.head))
	if l.head = append(l.head, piece[:kept]...); kept < n {
		if _, err := l.file.Write(piece[kept:n]); err != nil {
			return errSpool(err)
		}
	}
	return nil
}

// finish returns the event without its checksum, or its start and the rest.
func (l *longEvent) finish() (head []byte, rest io.Reader, err error) {
	if l.got != l.size {
		return nil, nil, errMalformed
	}
	if len(l.trailer) > 0 && !bytes.Equal(l.trailer, le.AppendUint32(nil, l.sum)) {
		return nil, nil, errChecksum
	}
	if l.file != nil {
		rest = bufio.NewReaderSize(io.NewSectionReader(l.file, 0, int64(l.summed-len(l.head))), 64<<10)
	}
	return l.head, rest, nil
}

func (l *longEvent) close() {
	if l != nil && l.file != nil {
		_ = l.file.Close() // nothing in it is needed any more
		_ = os.Remove(l.file.Name())
	}
}
