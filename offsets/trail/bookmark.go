package trail

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A Bookmark is a place between two transactions of one trail. It is short
// ASCII text, fit for a file name, a URL or a command line, and stays valid
// across restarts and upgrades. Bookmarks do not compare, and two that differ
// may name the same place.
type Bookmark string

// A place is what a bookmark holds.
type place struct {
	// trail tells the trail's topic from any other.
	trail tag
	// cursor is following, and at the end of a transaction.
	cursor cursor
	// newEpoch is set if the caller has yet to hear of the cursor's epoch.
	newEpoch bool
}

// bookmarkV1 is the layout of a bookmark, in big-endian order and in base64.
type bookmarkV1 struct {
	Version, Flags uint8
	Trail          tag
	Offset, Epoch  int64
	Commit         offsets.Commit
	Count          uint64
	Checksum       uint32 // of all before it: a mistyped place would skip transactions
}

const (
	bookmarkSize = 44

	bookmarkLog      = 1
	bookmarkNewEpoch = 2
)

func (p place) bookmark() Bookmark {
	at := p.cursor.at
	var flags byte
	if at.Log {
		flags |= bookmarkLog
	}
	if p.newEpoch {
		flags |= bookmarkNewEpoch
	}
	b := append(append(make([]byte, 0, bookmarkSize), 1, flags), p.trail[:]...)
	b = binary.BigEndian.AppendUint64(b, uint64(p.cursor.offset))
	b = binary.BigEndian.AppendUint64(b, uint64(p.cursor.epoch))
	b = binary.BigEndian.AppendUint16(b, at.Commit.High)
	b = binary.BigEndian.AppendUint64(b, at.Commit.Low)
	b = binary.BigEndian.AppendUint64(b, at.Count)
	return Bookmark(base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))))
}

func (b Bookmark) place() (place, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(string(b))
	if err != nil || len(raw) != bookmarkSize {
		return place{}, ErrBookmark
	}
	var v bookmarkV1
	if _, err := binary.Decode(raw, binary.BigEndian, &v); err != nil || v.Version != 1 || v.Checksum != crc32.ChecksumIEEE(raw[:bookmarkSize-4]) {
		return place{}, ErrBookmark
	}
	at := format.Position{Log: v.Flags&bookmarkLog != 0, Commit: v.Commit, Count: v.Count, Closed: true}
	return place{v.Trail, cursor{offset: v.Offset, epoch: v.Epoch, at: at}, v.Flags&bookmarkNewEpoch != 0}, nil
}
