package pgoutput

import "encoding/binary"

// A Tuple is a row whose framing [ParseChange] has checked.
type Tuple []byte

// A State says what a tuple holds for a column.
type State byte

// The states.
const (
	Null      State = 'n'
	Unchanged State = 'u' // a TOAST value that the update did not touch
	Text      State = 't'
)

func (r *reader) tuple() Tuple {
	whole := r.b
	for n := r.uint16(); n > 0 && !r.short; n-- {
		switch State(r.byte()) {
		case Text:
			r.take(int(r.uint32()))
		case Null, Unchanged:
		default:
			r.short = true
		}
	}
	return whole[:len(whole)-len(r.b)]
}

// Len is the number of columns.
func (t Tuple) Len() int { return int(binary.BigEndian.Uint16(t)) }

// Columns starts a walk over the columns.
func (t Tuple) Columns() Cursor { return Cursor{t[2:]} }

// A Cursor walks over the columns of a tuple.
type Cursor struct{ rest []byte }

// Next returns the next column. It may be called [Tuple.Len] times.
func (c *Cursor) Next() (State, []byte) {
	state := State(c.rest[0])
	if state != Text {
		c.rest = c.rest[1:]
		return state, nil
	}
	end := 5 + int(binary.BigEndian.Uint32(c.rest[1:]))
	text := c.rest[5:end:end]
	c.rest = c.rest[end:]
	return Text, text
}
