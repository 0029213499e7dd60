package verify

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"
)

// tapeBuffer is what a tape holds in memory.
const tapeBuffer = 16 << 10

// A tape is a list of entries, all but the last few of them on disk. The zero tape is empty.
type tape struct {
	file    *os.File
	size    int64
	pending []byte
}

func (t *tape) add(entry []byte) error {
	if t.pending = appendCounted(t.pending, entry); len(t.pending) < tapeBuffer {
		return nil
	}
	var err error
	if t.file == nil {
		if t.file, err = os.CreateTemp("", "spoor-verify-"); err == nil {
			err = os.Remove(t.file.Name()) // so that not even a crash leaves it behind
		}
	}
	if err == nil {
		_, err = t.file.Write(t.pending)
	}
	if err != nil {
		return fmt.Errorf("spill to disk: %w; set the worker's TMPDIR to a folder with room", err)
	}
	if t.size, t.pending = t.size+int64(len(t.pending)), t.pending[:0]; cap(t.pending) > 2*tapeBuffer {
		t.pending = nil
	}
	return nil
}

// each lends the entries in their order.
func (t *tape) each(f func(entry cursor) error) error {
	if t.size == 0 && len(t.pending) == 0 {
		return nil
	}
	r := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(t.file, 0, t.size), bytes.NewReader(t.pending)), tapeBuffer)
	var entry []byte
	for {
		n, err := binary.ReadUvarint(r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			entry = slices.Grow(entry[:0], int(n))[:n]
			_, err = io.ReadFull(r, entry)
		}
		if err != nil {
			return fmt.Errorf("read what was spilled to disk: %w", err)
		}
		if err := f(entry); err != nil {
			return err
		}
	}
}

// close empties the tape.
func (t *tape) close() {
	if t.file != nil {
		_ = t.file.Close() // nothing in it is needed
	}
	*t = tape{}
}

const (
	bucketBits = 8
	deepest    = 64/bucketBits - 1
)

// A spool spreads entries over buckets by the key that they begin with, keeping their order.
type spool struct {
	// depth picks the bits of the hash, so that a bucket can be spread again.
	depth   int
	buckets [1 << bucketBits]tape
}

func (s *spool) add(entry cursor) error {
	rest := entry
	hash := maphash.Bytes(seed, rest.counted()) >> (bucketBits * s.depth)
	return s.buckets[hash%uint64(len(s.buckets))].add(entry)
}

func (s *spool) close() {
	for i := range s.buckets {
		s.buckets[i].close()
	}
}
