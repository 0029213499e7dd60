package binlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// A feed is a [conn.Feed].
type feed interface {
	Next() (piece []byte, more bool, err error)
	Pause(d time.Duration)
	Wait(limit time.Duration) (int, error)
}

// A Stream is a connection that reads the log, for one goroutine.
type Stream struct {
	conn *conn.Conn
	feed feed

	decoder     Decoder
	payload     payload
	long        *longEvent
	gathering   bool // long is not yet whole
	checksummed bool

	at      Position // of the next event
	skipTo  Position // what lies before it was sent only because a dump could not start there
	ordinal int64

	hideStatements bool
	failure        error
}

// Next lends the next event that has arrived. It never waits for the network.
// After an error it gives only that error.
func (s *Stream) Next() (*Event, error) {
	e := &s.decoder.event
	for s.failure == nil {
		show, err := s.advance()
		if err == nil && !show {
			continue
		} else if err == nil {
			s.count(e)
			return e, nil
		}
		if errors.Is(err, intake.ErrDrained) {
			e.Kind = KindDrained
			return e, nil
		}
		if s.failure = explain(err); s.at.File != "" {
			s.failure = fmt.Errorf("read the binlog near %v: %w", s.at, s.failure)
		}
	}
	return nil, s.failure
}

func (s *Stream) count(e *Event) {
	switch e.Kind {
	case KindGroup, KindBegin:
		s.ordinal = 0
	case KindHeartbeat: // which comes when it likes
	default:
		s.ordinal++
	}
	e.Ordinal = s.ordinal
}

// advance takes one step, and reports whether that gave an event for the caller.
func (s *Stream) advance() (show bool, err error) {
	e := &s.decoder.event
	if s.payload.events != nil {
		raw, err := s.payload.next()
		if err != nil {
			return false, fmt.Errorf("a compressed transaction: %w", err)
		} else if raw == nil {
			return false, nil
		}
		_, err = s.decoder.Decode(raw)
		e.Inner = true
		return true, err
	}
	raw, rest, err := s.receive()
	if err != nil || raw == nil {
		return false, err
	}
	typ := raw[typeAt]
	at, err := s.place(raw)
	if err != nil {
		return false, err
	}
	if s.skipTo.Offset > 0 && typ != typeFormat {
		return s.skip(typ, at)
	}
	if typ == typePayload {
		s.at = at
		return false, s.payload.open(raw[headerSize:], rest)
	}
	if _, err := s.decoder.Decode(raw); err != nil {
		return false, err
	}
	switch s.at = at; typ {
	case typeRotate:
		e.Kind = KindRotate
	case typeHeartbeat, typeHeartbeat2:
		e.Kind = KindHeartbeat
	}
	return s.skipTo.Offset == 0 && (typ != typeAnnotateRows || !s.hideStatements), nil
}

// skip passes over an event that ends at the given place. At the goal it gives the
// rotation that a stream begins with.
func (s *Stream) skip(typ byte, end Position) (show bool, err error) {
	if end.File != s.skipTo.File || end.Offset > s.skipTo.Offset || typ == typeHeartbeat || typ == typeHeartbeat2 {
		return false, fmt.Errorf("%w: no event starts at %v", ErrNotInLog, s.skipTo)
	}
	if s.at = end; end != s.skipTo {
		return false, nil
	}
	s.skipTo = Position{}
	s.decoder.event = Event{Kind: KindRotate, File: end.File, Start: end.Offset, End: end.Offset}
	return true, nil
}

// receive returns the next event, verified and without its checksum, or nil if it
// has taken only a piece of one. A long payload goes on in rest.
func (s *Stream) receive() (raw []byte, rest io.Reader, err error) {
	if s.long != nil && !s.gathering {
		s.long.close()
		s.long = nil
		clear(s.decoder.cells) // which would keep it in memory
	}
	raw, more, err := s.feed.Next()
	if err != nil {
		return nil, nil, err
	}
	if !s.gathering && len(raw) < headerSize {
		return nil, nil, errMalformed
	}
	if !more && !s.gathering {
		raw, err = s.verify(raw)
		return raw, nil, err
	}
	if !s.gathering {
		if s.long, err = newLongEvent(raw, s.checksummed); err != nil {
			return nil, nil, err
		}
	}
	s.gathering = more
	if err := s.long.add(raw); err != nil || more {
		return nil, nil, err
	}
	return s.long.finish()
}

func (s *Stream) verify(raw []byte) ([]byte, error) {
	if int(le.Uint32(raw[sizeAt:])) != len(raw) {
		return nil, errMalformed
	}
	end := len(raw) - checksumSize
	if raw[typeAt] == typeFormat { // which has room for a checksum even if it says that there are none
		const inUse, byCRC32 = 1, 1
		if raw[end-1] > byCRC32 {
			return nil, fmt.Errorf("spoor does not know checksum method %d; set binlog_checksum to CRC32", raw[end-1])
		}
		s.checksummed = raw[end-1] == byCRC32
		raw[flagsAt] &^= inUse // the sum leaves it out, since it is cleared when the file is closed
	}
	if !s.checksummed {
		return raw, nil
	}
	if end < headerSize || crc32.ChecksumIEEE(raw[:end]) != le.Uint32(raw[end:]) {
		return nil, errChecksum
	}
	return raw[:end], nil
}

// Pause may come between KindDrained and Wait, to let events gather.
func (s *Stream) Pause(d time.Duration) { s.feed.Pause(d) }

// Wait follows KindDrained. It waits at most the given time for more to arrive,
// and returns how many bytes did, for [intake.Pacer].
func (s *Stream) Wait(limit time.Duration) (int, error) { return s.feed.Wait(limit) }

// Close ends the stream. The server notices when it next sends an event or a
// heartbeat, or when a client with the same server id connects.
func (s *Stream) Close() {
	s.conn.Close()
	s.long.close()
	s.payload.close()
}
