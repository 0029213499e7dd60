package sqlserver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/offsets"
)

// Debezium's keys.
const (
	keyCommit       = "commit_lsn"
	keyChange       = "change_lsn"
	keySerial       = "event_serial_no"
	keyCommand      = "command_id"
	keySnapshot     = "snapshot"
	keySnapshotDone = "snapshot_completed"
	keyTransaction  = "transaction_id"
	keyCountsPrefix = "transaction_data_collection_order_"
)

// spoor's keys, which Debezium ignores.
const (
	// keyNext says that the transaction at commit_lsn is published whole. It holds the
	// next LSN, so that it does not count once a user has changed commit_lsn.
	keyNext        = "spoor_next_lsn"
	keyOperation   = "spoor_operation"
	keyLoadTime    = "spoor_load_time"
	keyLoadEnd     = "spoor_load_end"
	keyDefinitions = "spoor_definitions"
)

// offset writes a position so that Debezium can resume from it too. Debezium reads the
// transaction at commit_lsn again, and skips its rows up to change_lsn.
func (p position) offset(reading tsql.Reading) offsets.Offset {
	reached := p.next.previous()
	switch {
	case !p.partial && (p.last.commit != reached || reached.isZero()):
		return offsets.Offset{keyCommit: reached.String(), keyChange: noLSN, keySerial: int64(0), keyNext: p.next.String()}
	case !p.partial && p.wentBack: // of which Debezium would send a part again
		return offsets.Offset{keyCommit: p.next.String(), keyChange: noLSN, keySerial: int64(0)}
	}
	o := offsets.Offset{keyCommit: p.last.commit.String(), keyChange: p.last.sequence.String(), keySerial: p.serial}
	if reading == tsql.Direct && p.last.command != noCommand {
		o[keyCommand] = p.last.command
	}
	if !p.partial {
		o[keyNext] = p.next.String()
	} else if !p.inherited {
		o[keyOperation] = p.last.operation
	}
	return o
}

// snapshotOffset is that of a snapshot after which the stream starts at next.
func snapshotOffset(next lsn, done bool) offsets.Offset {
	return offsets.Offset{keyCommit: next.previous().String(), keyChange: noLSN, keySerial: int64(1), keySnapshot: "INITIAL", keySnapshotDone: done}
}

// A storedOffset is an offset that spoor, Debezium or a user has written.
type storedOffset struct {
	position
	// snapshotting is set while the initial snapshot is unfinished, and atSnapshot until
	// the stream has moved on from it.
	snapshotting, atSnapshot bool
	progress                 string // of that snapshot
	// begun is set if the BEGIN of a partial transaction has been published.
	begun bool
	// reordered is set if a part of a transaction was published in the order of the
	// other data.query.mode, so that it must begin again.
	reordered bool
	load      load
	// definitions is the stamp of the latest, and 0 in an offset of Debezium's.
	definitions int64
}

// parseOffset returns nil for no offset.
func parseOffset(o offsets.Offset, reading tsql.Reading) (*storedOffset, error) {
	if o == nil {
		return nil, nil
	}
	r := capture.OffsetReader{Offset: o}
	place := func(key string) (l lsn) {
		if err := l.UnmarshalText([]byte(r.Text(key))); err != nil {
			r.Err = fmt.Errorf("the offset's %q: %w", key, err)
		}
		return l
	}
	last := key{place(keyCommit), r.Count(keyCommand), place(keyChange), r.Count(keyOperation)}
	s := &storedOffset{load: load{r.Count(keyLoadTime), place(keyLoadEnd)}, definitions: r.Count(keyDefinitions), begun: r.Text(keyTransaction) != ""}
	serial, hasCommand, isWhole := r.Count(keySerial), o[keyCommand] != nil, place(keyNext) == last.commit.next()
	switch o[keySnapshot] {
	case "INITIAL", "true", true:
		s.snapshotting, s.atSnapshot, s.progress = !r.Flag(keySnapshotDone), true, snapshot.SavedIn(o)
	}
	switch {
	case r.Err != nil:
		return nil, r.Err
	case o[keyCommit] == nil:
		return nil, errors.New(`the offset has no position; it needs "commit_lsn", as in {"commit_lsn":"00000025:00000d48:0005"}`)
	case !hasCommand && (reading == tsql.Direct || last.operation == 0):
		last.command = noCommand
	}
	switch inside := !last.sequence.isZero(); {
	case s.atSnapshot || last.commit.isZero() || isWhole && !inside:
		s.next = last.commit.next()
	case isWhole:
		s.position = position{next: last.commit.next(), last: last, serial: serial}
	case !inside || s.definitions == 0 && last.operation == 0 && s.begun && !hasEvents(o, last.commit):
		s.next = last.commit
	case hasCommand && reading == tsql.ByFunction || !hasCommand && reading == tsql.Direct && last.operation != 0:
		s.next, s.reordered = last.commit, true
	default:
		s.position = position{next: last.commit, partial: true, last: last, serial: serial, inherited: last.operation == 0}
	}
	return s, nil
}

// hasEvents is for an offset with transaction metadata. Debezium gives a BEGIN, and
// the END before it, the position of the change that is still to follow.
func hasEvents(o offsets.Offset, commit lsn) bool {
	for key := range o {
		if strings.HasPrefix(key, keyCountsPrefix) {
			return o[keyTransaction] == commit.String()
		}
	}
	return false
}
