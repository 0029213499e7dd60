package trail

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// listingBytes is how much of a transaction's listing stays in memory. A longer
// one is read twice: to find its end, and to iterate it.
const listingBytes = 16 << 20

// A sequence gathers the steps of a walk into transactions. All its I/O is its feeds'.
type sequence struct {
	newFeed func() feed
	walk    walk
	topics  subset
	// limit is listingBytes, except in tests.
	limit int64

	// open is the transaction that has begun and not ended, if any.
	open *listing
	// reached is the end of the last transaction, also of one that was passed over.
	reached cursor
	// newEpoch is set from a change of epoch until a transaction has told of it.
	newEpoch bool
	// untold is what newEpoch was at reached.
	untold bool
}

// A listing is what the trail says of one transaction: all from one end to the next.
type listing struct {
	// start is before its first piece, and end after its last.
	start, end cursor
	// lastEntry is the offset of the entry that closes it.
	lastEntry int64
	micros    int64
	load      bool
	newEpoch  bool
	// count is of its changes in the subset.
	count int64
	// pieces holds its changes, unless it is long.
	pieces [][]format.Change
	long   bool
	// decoded is the walk's at its start.
	decoded int64
}

// next returns the next transaction that has ended. After an error it can be
// called again.
func (s *sequence) next(ctx context.Context) (*listing, error) {
	for {
		st, err := s.walk.next(ctx)
		if err != nil {
			return nil, err
		}
		if st.opensEpoch {
			s.open, s.newEpoch = nil, true
			continue
		}
		if s.open == nil {
			s.open = &listing{start: st.before, micros: st.Micros, decoded: s.walk.decoded}
		}
		l := s.open
		l.load = l.load || st.Load
		for _, c := range st.Changes {
			if s.topics.touches(c) {
				l.count++
			}
		}
		if l.long = s.walk.decoded-l.decoded > s.limit; l.long {
			l.pieces = nil
		} else {
			l.pieces = append(l.pieces, st.Changes)
		}
		if !st.Closes {
			continue
		}
		s.open, s.reached, s.untold = nil, st.after, s.newEpoch
		if l.count > 0 || l.load {
			l.end, l.lastEntry, l.newEpoch = st.after, s.walk.entry, s.newEpoch
			s.newEpoch, s.untold = false, false
			return l, nil
		}
	}
}

// pieces yields the changes of a transaction, a piece at a time.
func (s *sequence) pieces(ctx context.Context, l *listing) iter.Seq2[[]format.Change, error] {
	return func(yield func([]format.Change, error) bool) {
		for _, changes := range l.pieces {
			if !yield(changes, nil) {
				return
			}
		}
		if !l.long {
			return
		}
		again := walk{feed: s.newFeed(), cursor: l.start, end: l.lastEntry + 1}
		for {
			st, err := again.next(ctx)
			// The first reading found the end there, so only expiry can have moved it.
			if errors.Is(err, io.EOF) || err == nil && (st.opensEpoch || st.Closes && st.after.at != l.end.at) {
				err = expiredError()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(st.Changes, nil) || st.Closes {
				return
			}
		}
	}
}

// upcoming yields the records that will be asked for next, as far as that is
// known without I/O: those of changes, and then those of later transactions.
func (s *sequence) upcoming(changes []format.Change) iter.Seq[format.Ref] {
	return func(yield func(format.Ref) bool) {
		for ahead := s.walk.ahead(); ; changes, ahead = ahead[0].Changes, ahead[1:] {
			for _, c := range changes {
				for _, ref := range c.Records {
					if s.topics.has(ref) && !yield(ref) {
						return
					}
				}
			}
			if len(ahead) == 0 {
				return
			}
		}
	}
}

// A subset is the topics that a consumer follows. An empty one follows all.
type subset map[string]bool

func (s subset) has(ref format.Ref) bool { return len(s) == 0 || s[ref.Topic] }

func (s subset) touches(c format.Change) bool {
	return len(s) == 0 || slices.ContainsFunc(c.Records, s.has)
}
