package binlog

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
)

var errMalformed = errors.New("it is malformed")

// A Decoder reads events that were kept from [Event.Raw]. It must be given the
// table map before the rows that need it. The zero Decoder is ready.
type Decoder struct {
	event  Event
	writer conn.Server // of the file
	tables tables
	tag    string // the last one, so that its next GTID does not allocate
	cells  []Cell
	zipped unzipper
}

// Decode lends an event that points into raw. It has no position or ordinal.
func (d *Decoder) Decode(raw []byte) (*Event, error) {
	if len(raw) < headerSize {
		return nil, fmt.Errorf("an event of %d bytes: %w", len(raw), errMalformed)
	}
	e := &d.event
	e.Time, e.ServerID, e.Raw = le.Uint32(raw), le.Uint32(raw[serverAt:]), raw
	c := cursor{rest: raw[headerSize:]}
	err := d.body(raw[typeAt], &c)
	if c.short {
		err = errMalformed
	}
	if err != nil {
		return nil, fmt.Errorf("an event of type %d: %w", raw[typeAt], err)
	}
	return e, nil
}

func (d *Decoder) body(typ byte, c *cursor) (err error) {
	e := &d.event
	switch typ {
	case typeWriteRows, typeUpdateRows, typeDeleteRows, typePartialUpdate, typeWriteRows1, typeUpdateRows1, typeDeleteRows1:
		return d.rows(typ, c)
	case typeTableMap:
		e.Kind = KindTableMap
		e.Table, err = d.tables.learn(c.rest)
	case typeXID:
		e.Kind = KindCommit
	case typeQuery, typeZippedQuery, typeExecuteLoad:
		return d.query(typ, c)
	case typeGTID, typeAnonymousGTID:
		return d.mysqlGroup(typ, c)
	case typeTaggedGTID:
		return d.taggedGroup(c)
	case typeMariaGTID:
		d.mariaGroup(c)
	case typeRowsQuery:
		c.take(1) // a length that cannot exceed 255
		e.Kind, e.Text = KindStatement, c.rest
	case typeAnnotateRows:
		e.Kind, e.Text = KindStatement, c.rest
	case typeXAPrepare:
		e.Kind, e.OnePhase = KindPrepare, c.uint(1) != 0
		e.XID = readXID(c, 4)
	case typeFormat:
		e.Kind = KindOther
		version, writer, _, header := c.uint(2), c.take(50), c.take(4), c.uint(1)
		if d.writer = conn.ParseServer(string(bytes.TrimRight(writer, "\x00"))); version != 4 || header != headerSize {
			return fmt.Errorf("the binlog has format %d, and spoor reads only 4", version)
		}
	case typeIncident:
		c.take(2)
		return fmt.Errorf("%w: %q; take a new snapshot", ErrIncident, c.take(c.uint(1)))
	case typeStop, typeIgnorable, typePreviousGTIDs, typeContext, typeViewChange, typeCheckpoint, typeGTIDList, typeStartEncryption,
		typeRotate, typeHeartbeat, typeHeartbeat2, // which a stream looks into
		typeIntVar, typeRand, typeUserVar, typeBeginLoad, typeAppendBlock, typeDeleteFile: // which only serve the statement that follows
		e.Kind = KindOther
	default:
		if typ >= typeZippedWriteRows1 && typ <= typeZippedDeleteRows {
			return d.rows(typ, c)
		}
		if e.Kind = KindOther; le.Uint16(e.Raw[flagsAt:])&flagIgnorable == 0 {
			return errors.New("spoor does not know this type, and it may hold changes; turn off the server's feature that writes it, or upgrade spoor")
		}
	}
	return err
}

func readXID(c *cursor, lengthSize uint64) XID {
	format, global, branch := c.uint(4), c.uint(lengthSize), c.uint(lengthSize)
	return XID{int32(format), c.take(global), c.take(branch)}
}

func (d *Decoder) mysqlGroup(typ byte, c *cursor) error {
	e := &d.event
	e.Kind, e.Group = KindGroup, Group{}
	c.take(1)
	uuid, number := c.take(16), c.uint(8)
	if typ == typeGTID {
		if int64(number) <= 0 {
			return errMalformed
		}
		e.Group.ID.Number = number
		copy(e.Group.ID.UUID[:], uuid)
	}
	const logicalClock, timeSize, originalFollows = 17, 7, 1 << 55
	if len(c.rest) >= logicalClock+timeSize {
		c.take(logicalClock)
		micros := c.uint(timeSize)
		if micros&originalFollows != 0 {
			micros = c.uint(timeSize)
		}
		e.Group.CommitMicros = int64(micros)
	}
	return nil
}

// taggedGroup reads numbered fields, of which any may be left out.
func (d *Decoder) taggedGroup(c *cursor) error {
	e := &d.event
	e.Kind, e.Group = KindGroup, Group{}
	const uuid, number, tag, immediateTime, originalTime = 1, 2, 3, 6, 7
	_, _, _ = c.varying(), c.varying(), c.varying() // version, size, last field that must be understood
	for len(c.rest) > 0 {
		field := c.varying()
		if field > originalTime {
			break
		}
		switch field {
		case uuid:
			for i := range e.Group.ID.UUID {
				e.Group.ID.UUID[i] = byte(c.varying())
			}
		case number:
			e.Group.ID.Number = c.varying() >> 1 // the lowest bit is the sign
		case tag:
			if text := c.take(c.varying()); string(text) != d.tag {
				d.tag = string(text)
			}
			e.Group.ID.Tag = d.tag
		case immediateTime, originalTime:
			e.Group.CommitMicros = int64(c.varying())
		default:
			c.varying()
		}
	}
	if e.Group.ID.IsZero() {
		return errMalformed
	}
	return nil
}

func (d *Decoder) mariaGroup(c *cursor) {
	const standalone, hasCommitID, preparesXA, endsXA = 1, 2, 64, 128
	const startsAlter, rollsAlterBack = 2, 8
	e := &d.event
	number, domain, flags := c.uint(8), c.uint(4), c.uint(1)
	e.Kind, e.Group = KindGroup, Group{
		ID:         gtid.ID{MariaDB: true, Domain: uint32(domain), Server: e.ServerID, Number: number},
		Standalone: flags&standalone != 0,
		PreparesXA: flags&preparesXA != 0, EndsXA: flags&endsXA != 0,
	}
	if flags&hasCommitID != 0 {
		c.take(8)
	}
	if flags&(preparesXA|endsXA) != 0 {
		e.XID = readXID(c, 1)
	}
	if len(c.rest) > 0 {
		e.Group.Void = c.uint(1)&(startsAlter|rollsAlterBack) != 0
	}
}
