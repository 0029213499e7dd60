package mysql

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spoorcdc/spoor/envelope"
)

// spoolMemory is how much of a spool stays in memory.
const spoolMemory = 1 << 20

// A spool holds events until it is known whether their transaction commits. The
// older ones are in a temporary file, and the newer in memory.
type spool struct {
	// Of the transaction:
	binlogFile string
	thread     envelope.Value

	file    *os.File
	spilled int64
	recent  []byte
}

// A spooled event is its ordinal, its start, its size, and its bytes.
const spooledHeader = 8 + 8 + 4

func (s *spool) size() int64 { return s.spilled + int64(len(s.recent)) }

func (s *spool) add(ordinal int64, start uint64, raw []byte) error {
	le := binary.LittleEndian
	s.recent = append(le.AppendUint32(le.AppendUint64(le.AppendUint64(s.recent, uint64(ordinal)), start), uint32(len(raw))), raw...)
	if len(s.recent) < spoolMemory {
		return nil
	}
	return s.spill()
}

func spoolError(err error) error {
	// Not wrapped: a file's end is no lost connection.
	return fmt.Errorf("hold a transaction back until its commit: %s; point TMPDIR at a folder with room for it", err.Error())
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "spoor-held-"); err != nil {
			return spoolError(err)
		}
		_ = os.Remove(s.file.Name()) // so that a crash leaves nothing; where an open file cannot go, reset tries again
	}
	if _, err := s.file.WriteAt(s.recent, s.spilled); err != nil {
		return spoolError(err)
	}
	if s.spilled, s.recent = s.size(), s.recent[:0]; cap(s.recent) > 4*spoolMemory {
		s.recent = nil
	}
	return nil
}

// truncate drops what was added since the spool had a size.
func (s *spool) truncate(size int64) {
	s.spilled = min(s.spilled, size)
	s.recent = s.recent[:size-s.spilled]
}

// each lends the events in turn.
func (s *spool) each(f func(ordinal int64, start uint64, raw []byte) error) error {
	le := binary.LittleEndian
	if s.spilled == 0 {
		for rest := s.recent; len(rest) > 0; {
			end := spooledHeader + int(le.Uint32(rest[16:]))
			if err := f(int64(le.Uint64(rest)), le.Uint64(rest[8:]), rest[spooledHeader:end]); err != nil {
				return err
			}
			rest = rest[end:]
		}
		return nil
	}
	from := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(s.file, 0, s.spilled), bytes.NewReader(s.recent)), 256<<10)
	for header, raw := make([]byte, spooledHeader), []byte(nil); ; {
		_, err := io.ReadFull(from, header)
		if errors.Is(err, io.EOF) {
			return nil
		} else if size := int(le.Uint32(header[16:])); err == nil {
			raw = slices.Grow(raw[:0], size)[:size]
			_, err = io.ReadFull(from, raw)
		}
		if err != nil {
			return spoolError(err)
		}
		if err := f(int64(le.Uint64(header)), le.Uint64(header[8:]), raw); err != nil {
			return err
		}
	}
}

// reset empties the spool, and keeps its memory.
func (s *spool) reset() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
		_ = os.Remove(s.file.Name())
	}
	*s = spool{recent: s.recent[:0]}
}
