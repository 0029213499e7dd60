package verify

import (
	"bytes"
	"context"
	"errors"
)

// An entry of a spool is a key, one of these, and then what it says.
const (
	entrySuspect = iota // a suspicion, and the version that the topic had
	entryRow            // a rowRef, and the row's cells
	entryRecord         // a version
	entryFresh          // the same, written during the round
)

func appendEntry(dst, key []byte, of byte) []byte { return append(appendCounted(dst, key), of) }

// foldBudget bounds the histories that are in memory at once.
const foldBudget = 24 << 20

// A fold brings the entries of each key together.
type fold struct {
	budget int
	// suspectsOnly passes over the keys that earlier rounds have settled.
	suspectsOnly bool
	truncation   truncation
	// judge is lent each key once, with its whole history.
	judge func(key []byte, h *history) error
}

var errOverBudget = errors.New("the bucket is too large")

// run empties the spool.
func (f *fold) run(ctx context.Context, s *spool) error {
	defer s.close()
	for i := range s.buckets {
		bucket := &s.buckets[i]
		histories, err := f.gather(bucket, s.depth < deepest)
		if errors.Is(err, errOverBudget) {
			err = f.split(ctx, bucket, s.depth+1)
		}
		bucket.close()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for key, h := range histories {
			if err := f.judge([]byte(key), h); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fold) split(ctx context.Context, bucket *tape, depth int) error {
	finer := &spool{depth: depth}
	defer finer.close()
	if err := bucket.each(finer.add); err != nil {
		return err
	}
	bucket.close()
	return f.run(ctx, finer)
}

func (f *fold) gather(bucket *tape, canSplit bool) (map[string]*history, error) {
	const perKey = 64 // the map's own
	histories, size := map[string]*history{}, 0
	err := bucket.each(func(entry cursor) error {
		key, of := entry.counted(), entry.byte()
		h := histories[string(key)]
		switch {
		case h != nil:
			size -= h.size()
		case f.suspectsOnly && of != entrySuspect:
			return nil
		default:
			h = new(history)
			histories[string(key)], size = h, size+len(key)+perKey
		}
		switch of {
		case entrySuspect:
			h.suspicion, h.held = entry.suspicion(), entry.version()
			h.held.cells = bytes.Clone(h.held.cells)
		case entryRow:
			ref := entry.rowRef()
			h.addRow(ref, entry)
		default:
			h.addRecord(entry.version(), of == entryFresh, f.truncation)
		}
		if size += h.size(); size > f.budget && len(histories) > 1 && canSplit {
			return errOverBudget
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return histories, nil
}
