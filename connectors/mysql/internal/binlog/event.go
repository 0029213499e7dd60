// Package binlog reads the binary log of MySQL and MariaDB as a replica does.
//
// Events and row images are walked where they arrived, so all that an [Event]
// points to is lent until the next one is asked for. The package knows how long
// each cell is, and nothing of table definitions or values.
package binlog

import (
	"fmt"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
)

// A Position is a place in one server's log. Offsets have 64 bits, though events
// carry only the lower 32.
type Position struct {
	File   string
	Offset uint64
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

// A Kind tells events apart.
type Kind uint8

// The kinds of event.
const (
	// KindDrained is no event: all that has arrived is read. Call Wait.
	KindDrained Kind = iota
	// KindOther changes nothing, but takes its place in the log.
	KindOther
	// KindRotate says that the log goes on at File and End. A stream begins with one.
	KindRotate
	// KindHeartbeat says that all before End has been sent, or left out as known.
	KindHeartbeat
	// KindGroup opens a transaction or a lone statement: a GTID event, also an
	// anonymous one. On MariaDB no KindBegin follows.
	KindGroup
	// KindBegin is the statement BEGIN. It sets Query.Thread.
	KindBegin
	// KindCommit is an XID event or the statement COMMIT.
	KindCommit
	// KindRollback is the statement ROLLBACK, which ends a transaction too.
	KindRollback
	// KindQuery is any other statement: DDL, SAVEPOINT, ROLLBACK TO, XA START, END,
	// COMMIT and ROLLBACK, or a change in statement format.
	KindQuery
	// KindPrepare ends the first half of an XA transaction, or with OnePhase
	// commits it.
	KindPrepare
	// KindStatement has in Text the statement that the next rows came from.
	KindStatement
	// KindTableMap describes a table that the next rows events name.
	KindTableMap
	// KindRows has changed rows.
	KindRows
)

// An Event is lent until the next one is asked for. Of the fields after Raw, only
// those of its kind are valid.
type Event struct {
	Kind Kind
	// Time is when the statement began, in Unix seconds, or 0 in an event that the
	// server made up for the stream.
	Time     uint32
	ServerID uint32

	// The event lies in File from Start up to End. One that the server made up has
	// no length. Those of a compressed transaction are Inner, and all have the
	// whole payload's place.
	File       string
	Start, End uint64
	Inner      bool
	// Ordinal counts the events since the last BEGIN or KindGroup, which has 0. For
	// a rows event, it is the "event" of Debezium's offset.
	Ordinal int64

	// Raw is the event without its checksum. A copy can be given to a [Decoder]
	// later, which is how rows are held back.
	Raw []byte

	Group Group     // KindGroup
	Query Query     // KindQuery, KindBegin
	XID   XID       // KindPrepare, and MariaDB's KindGroup with PreparesXA or EndsXA
	Text  []byte    // KindStatement
	Table *TableMap // KindTableMap, KindRows
	Rows  Rows      // KindRows

	// OnePhase is set on the KindPrepare of MySQL's XA COMMIT ... ONE PHASE.
	OnePhase bool
}

// A Group is what a GTID event says.
type Group struct {
	// ID is zero on a server without GTIDs. Its tag may be kept.
	ID gtid.ID
	// CommitMicros is when the transaction committed on the server where it began,
	// in Unix microseconds. It is 0 on MariaDB and before MySQL 8.
	CommitMicros int64

	// The rest is MariaDB's.

	// Standalone says that one statement follows, and no commit.
	Standalone bool
	// PreparesXA stands for XA START. EndsXA says that XA COMMIT or XA ROLLBACK follows.
	PreparesXA, EndsXA bool
	// Void says that the statement must not be applied. Under
	// binlog_alter_two_phase an ALTER is logged when it starts, and again when it
	// commits or rolls back.
	Void bool
}

// An XID names an XA transaction.
type XID struct {
	Format         int32
	Global, Branch []byte
}

// String gives the form that follows "XA COMMIT " and the like in the log.
func (x XID) String() string { return fmt.Sprintf("X'%x',X'%x',%d", x.Global, x.Branch, x.Format) }

// The types of event.
const (
	typeQuery            = 2
	typeStop             = 3
	typeRotate           = 4
	typeIntVar           = 5
	typeAppendBlock      = 9
	typeDeleteFile       = 11
	typeRand             = 13
	typeUserVar          = 14
	typeFormat           = 15
	typeXID              = 16
	typeBeginLoad        = 17
	typeExecuteLoad      = 18
	typeTableMap         = 19
	typeWriteRows1       = 23
	typeUpdateRows1      = 24
	typeDeleteRows1      = 25
	typeIncident         = 26
	typeHeartbeat        = 27
	typeIgnorable        = 28
	typeRowsQuery        = 29
	typeWriteRows        = 30
	typeUpdateRows       = 31
	typeDeleteRows       = 32
	typeGTID             = 33
	typeAnonymousGTID    = 34
	typePreviousGTIDs    = 35
	typeContext          = 36
	typeViewChange       = 37
	typeXAPrepare        = 38
	typePartialUpdate    = 39
	typePayload          = 40
	typeHeartbeat2       = 41
	typeTaggedGTID       = 42
	typeAnnotateRows     = 160
	typeCheckpoint       = 161
	typeMariaGTID        = 162
	typeGTIDList         = 163
	typeStartEncryption  = 164
	typeZippedQuery      = 165
	typeZippedWriteRows1 = 166
	typeZippedDeleteRows = 171
)

// The header of an event.
const (
	typeAt     = 4
	serverAt   = 5
	sizeAt     = 9
	endAt      = 13
	flagsAt    = 17
	headerSize = 19

	flagThreadSpecific = 0x04
	flagArtificial     = 0x20
	flagIgnorable      = 0x80

	checksumSize = 4
	// largestEvent is the servers' own limit, and a little more.
	largestEvent = 1<<30 + 1<<20
)
