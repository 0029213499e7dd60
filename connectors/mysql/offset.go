package mysql

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/offsets"
)

// Debezium's keys.
const (
	keyFile         = "file"
	keyPos          = "pos"
	keyGTIDs        = "gtids"
	keyEvent        = "event"
	keyRow          = "row"
	keyServerID     = "server_id"
	keySeconds      = "ts_sec"
	keySnapshot     = "snapshot"
	keySnapshotDone = "snapshot_completed"
	keyTransaction  = "transaction_id"
)

// spoor's keys, which Debezium ignores.
const (
	keyExactEvent  = "spoor_event"
	keyExactRow    = "spoor_row"
	keyPrepared    = "spoor_xa"
	keyQueries     = "spoor_queries"
	keyServer      = "spoor_server"
	keyGeneration  = "spoor_generation"
	keyLoadFile    = "spoor_load_file"
	keyLoadEnd     = "spoor_load_end"
	keyDefinitions = "spoor_definitions"
)

// A lineage says whose log a place is in.
type lineage struct {
	// identity is the server's UUID, or on MariaDB its id. It may be unknown.
	identity string
	// generation counts the failovers.
	generation uint16
}

// offsetAt writes a position so that Debezium can resume from it too.
func (l lineage) offsetAt(p position, micros int64, serverID uint32) offsets.Offset {
	o := offsets.Offset{keyFile: p.File, keyPos: int64(p.Offset), keySeconds: micros / 1e6, keyServer: l.identity}
	if l.generation != 0 {
		o[keyGeneration] = int64(l.generation)
	}
	if serverID != 0 {
		o[keyServerID] = int64(serverID)
	}
	if p.gtids != nil {
		o[keyGTIDs] = p.gtids.String()
	}
	if !p.partial {
		return o
	}
	rows := p.done.rows
	if rows == wholeEvent {
		rows = 0
	}
	if !p.inherited {
		o[keyExactEvent], o[keyExactRow] = p.done.event, rows
	}
	if p.prepared { // Debezium would skip that much of the next transaction that has a BEGIN
		o[keyPrepared] = true
		return o
	}
	if p.done.event > 0 {
		o[keyEvent] = p.done.event
	}
	if rows > 0 {
		o[keyRow] = rows
	}
	return o
}

// placeOf gives the part of an offset that definitions are kept by.
func placeOf(o offsets.Offset) history.Position {
	r := capture.OffsetReader{Offset: o}
	return history.Position{File: r.Text(keyFile), Pos: r.Number(keyPos), GTIDs: r.Text(keyGTIDs)}
}

// A storedOffset is an offset that spoor, Debezium or a user has written.
type storedOffset struct {
	position
	lineage
	micros   int64
	serverID uint32
	// transaction is Debezium's id of one whose BEGIN it has published.
	transaction string
	// withQueries is set if a partial position was counted under include.query.
	withQueries bool
	// insideXA is set for Debezium's offset of a row in an XA transaction. It sees no
	// BEGIN there, and points just past the row's event.
	insideXA bool
	// snapshotting is set while the initial snapshot is unfinished.
	snapshotting bool
	progress     string // of that snapshot
	// loadEnd is the place at which the last run of a snapshot read, until the
	// stream has passed it.
	loadEnd binlog.Position

	// definitions is a mark of the [history.Book], made for place.
	definitions string
	place       history.Position
}

// parseOffset returns nil for no offset.
func (t *task) parseOffset(o offsets.Offset) (*storedOffset, error) {
	s, err := parseOffset(o)
	if s != nil && ignoreGTIDs.Get(t.cfg) && s.File != "" {
		s.gtids = nil
	}
	return s, err
}

func parseOffset(o offsets.Offset) (*storedOffset, error) {
	if o == nil {
		return nil, nil
	}
	r := capture.OffsetReader{Offset: o}
	s := &storedOffset{
		position:    position{Position: binlog.Position{File: r.Text(keyFile), Offset: uint64(r.Count(keyPos))}},
		lineage:     lineage{r.Text(keyServer), uint16(r.Count(keyGeneration))},
		micros:      r.Number(keySeconds) * 1e6,
		serverID:    uint32(r.Number(keyServerID)),
		transaction: r.Text(keyTransaction),
		loadEnd:     binlog.Position{File: r.Text(keyLoadFile), Offset: uint64(r.Count(keyLoadEnd))},
		definitions: r.Text(keyDefinitions), place: placeOf(o),
	}
	theirs, ours := mark{r.Count(keyEvent), r.Count(keyRow)}, mark{r.Count(keyExactEvent), r.Count(keyExactRow)}
	_, isOurs := o[keyExactEvent]
	switch {
	case isOurs && (theirs == ours || r.Flag(keyPrepared)):
		s.partial, s.done, s.prepared = true, ours, r.Flag(keyPrepared)
	case theirs.event > 0 || s.transaction != "":
		s.partial, s.done, s.inherited = true, theirs, true
		// Debezium gives an offset with no row only after the event. A user means one before it.
		if theirs.rows == 0 && theirs.event > 0 && s.serverID == 0 {
			s.done.event--
		}
	}
	s.withQueries, s.insideXA = r.Flag(keyQueries), !isOurs && theirs.event == 0 && theirs.rows > 0
	if s.partial && s.done.rows == 0 {
		s.done.rows = wholeEvent
	}
	switch o[keySnapshot] {
	case "INITIAL", "true", true:
		s.snapshotting, s.progress = !r.Flag(keySnapshotDone), snapshot.SavedIn(o)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	if text, ok := o[keyGTIDs].(string); ok && (text != "" || s.identity != "") {
		var err error
		if s.gtids, err = gtid.Parse(text); err != nil {
			return nil, fmt.Errorf("the offset's %q: %w", keyGTIDs, err)
		}
	} else if !ok && o[keyGTIDs] != nil || o[keyFile] == nil || o[keyPos] == nil {
		return nil, errors.New(`the offset has no position; it needs "file" and "pos", or "gtids", as SHOW BINARY LOG STATUS gives them`)
	}
	return s, nil
}
