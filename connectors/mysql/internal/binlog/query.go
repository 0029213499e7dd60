package binlog

import "github.com/spoorcdc/spoor/connectors/mysql/internal/conn"

// A Query is a logged statement.
type Query struct {
	Thread uint32
	// ThreadSpecific says that the statement used something of its session's own,
	// such as a temporary table.
	ThreadSpecific bool
	// ErrorCode is not 0 if the statement failed after it had changed something.
	ErrorCode uint16
	// Database is the session's default one, in UTF-8. For a statement on a whole
	// database, it is that database.
	Database []byte
	// Text is in the character set of [Session.ClientCollation].
	Text []byte

	status []byte
	writer *conn.Server
}

// A Session is the variables under which a statement ran. A collation is given
// by its number, and is 0 if the event does not have it.
type Session struct {
	// SQLMode has the server's own bits, which differ between the flavors.
	SQLMode uint64

	ClientCollation, ServerCollation uint16

	// ExplicitDefaults is explicit_defaults_for_timestamp. MySQL logs it where it
	// matters, and MariaDB always from 10.10.
	ExplicitDefaults, HasExplicitDefaults bool
}

func (d *Decoder) query(typ byte, c *cursor) (err error) {
	e, q := &d.event, &d.event.Query
	q.Thread, q.ThreadSpecific = uint32(c.uint(4)), e.Raw[flagsAt]&flagThreadSpecific != 0
	c.take(4) // how long it ran
	databaseSize := c.uint(1)
	q.ErrorCode = uint16(c.uint(2))
	statusSize := c.uint(2)
	if typ == typeExecuteLoad {
		c.take(13)
	}
	q.status, q.Database, q.writer = c.take(statusSize), c.take(databaseSize), &d.writer
	c.take(1)
	if q.Text = c.rest; typ == typeZippedQuery {
		q.Text, err = d.zipped.unzip(c.rest)
	}
	switch string(q.Text) {
	case "BEGIN":
		e.Kind = KindBegin
	case "COMMIT":
		e.Kind = KindCommit
	case "ROLLBACK":
		e.Kind = KindRollback
	default:
		e.Kind = KindQuery
	}
	return err
}

// skippedStatus has the sizes of the status variables that tell us nothing.
var skippedStatus = map[uint64]uint64{3: 4, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, 17: 8, 18: 2, 19: 1, 20: 1, 128: 3, 129: 8}

// Session reads the statement's status variables. Like a replica, it stops at one
// that it does not know: the servers write the newer ones last.
func (q *Query) Session() (s Session, err error) {
	c := cursor{rest: q.status}
	for len(c.rest) > 0 {
		switch code := c.uint(1); code {
		case 0:
			const mariaExplicitDefaults = 1 << 24
			if flags := c.uint(4); q.writer.Flavor == conn.MariaDB {
				s.ExplicitDefaults = flags&mariaExplicitDefaults != 0
				s.HasExplicitDefaults = s.ExplicitDefaults || q.writer.Number >= 101000
			}
		case 1:
			s.SQLMode = c.uint(8)
		case 4: // with the connection's between them
			s.ClientCollation, _, s.ServerCollation = uint16(c.uint(2)), c.uint(2), uint16(c.uint(2))
		case 5, 6: // the time zone, the catalog
			c.take(c.uint(1))
		case 11: // the invoker's name and host
			c.take(c.uint(1))
			c.take(c.uint(1))
		case 12: // the databases that it changed
			const tooMany = 254
			for n := c.uint(1); n > 0 && n != tooMany; n-- {
				c.terminated()
			}
		case 16:
			s.ExplicitDefaults, s.HasExplicitDefaults = c.uint(1) != 0, true
		default:
			size, known := skippedStatus[code]
			if !known {
				return s, nil
			}
			c.take(size)
		}
	}
	if c.short {
		return Session{}, errMalformed
	}
	return s, nil
}
