// Package format writes and reads the entries of a trail topic, which lists a
// source's transactions and where their records landed. It does no I/O.
// docs/trail-format.md specifies the bytes; applications use package trail instead.
//
// This package is not for users, and may change in any release.
package format

import (
	"cmp"

	"github.com/spoorcdc/spoor/offsets"
)

const (
	// version is the first byte of every entry.
	version = 1
	// MaxEntry is the most bytes that an entry has.
	MaxEntry = 256 << 10
	// maxChanges bounds the changes of an entry, since one with no record takes
	// no byte.
	maxChanges = 64 << 10
)

// TrailTopic gives the default name of the trail topic of a source.
// It stays clear of sinks that subscribe to everything under its prefix.
func TrailTopic(source string) string { return "__spoor-trail." + source }

// StateTopic gives that of its state topic.
func StateTopic(source string) string { return "__spoor-state." + source }

// A Position orders all that one epoch of a trail holds. The zero Position is
// the epoch's start.
type Position struct {
	// Log is not set for the rows of a snapshot, which come first. For them,
	// Commit counts the times that the snapshot has been started.
	Log    bool
	Commit offsets.Commit
	// Count is how many changes of that transaction, or of that run of the
	// snapshot, have been listed.
	Count uint64
	// Closed is set after the end of the transaction or the load.
	Closed bool
}

// Compare returns -1, 0 or 1 as p is before, at or after q.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(bit(p.Log), bit(q.Log)), cmp.Compare(p.Commit.High, q.Commit.High), cmp.Compare(p.Commit.Low, q.Commit.Low),
		cmp.Compare(p.Count, q.Count), cmp.Compare(bit(p.Closed), bit(q.Closed)))
}

// enter gives the position before the first change of a piece that follows p.
func (p Position) enter(log bool, commit offsets.Commit) Position {
	if p.Log == log && p.Commit == commit {
		return Position{Log: log, Commit: commit, Count: p.Count}
	}
	return Position{Log: log, Commit: commit}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// An Entry is one record of a trail topic.
//
// Under at-least-once delivery, what follows the stored offset is listed again
// after a crash, cut into entries in another way. So a reader keeps the latest
// position that it has seen in the latest epoch, drops each change and each end
// that is not after it, and has a gap if an entry's Previous is.
type Entry struct {
	// Epoch grows whenever the source does not go on from where it was.
	Epoch int64
	// Previous is the position before the entry, and Last the one after it.
	Previous, Last Position
	Pieces         []Piece
}

// A Piece is all or part of a transaction, or of a run of a snapshot.
type Piece struct {
	// Start is the position before its first change. The one after its change
	// number n has a Count that is n higher.
	Start Position
	// Load is set for a snapshot, and for the transactions that the stream needs
	// to catch up with what an interrupted snapshot has read. All of them
	// together are closed once, by a piece with no changes.
	Load bool
	// Closes is set on the last piece of a transaction or a load.
	Closes bool
	// Micros is when the transaction committed, or the snapshot began.
	Micros  int64
	Changes []Change
}

// End is the position after the piece.
func (p Piece) End() Position {
	end := p.Start
	end.Count, end.Closed = end.Count+uint64(len(p.Changes)), p.Closes
	return end
}

// A Change is one change of the source.
type Change struct {
	// Table is empty for a change of none, such as a logical message.
	Table string
	// Op is 'r', 'c', 'u', 'd', 't' or 'm'. A change of key is one 'u'.
	Op byte
	// Records is empty if transforms or errors.tolerance dropped them all.
	Records []Ref
}

// A Ref says where a record landed.
type Ref struct {
	Topic string
	// TopicTag is the first four bytes of the topic's id, which tell it from a
	// later topic of its name. It is zero if the broker gave no id.
	TopicTag  [4]byte
	Partition int32
	Offset    int64
}

// The bits of a position's or a piece's flags.
const (
	flagLog = 1 << iota
	flagClosed
	flagLoad
	flagHigh // the piece's Commit.High differs from the one before it, and follows
)
