package conn

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Exec runs one statement, and drops the rows that it may give.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	return c.Query(ctx, sql, func([][]byte) error { return nil })
}

// Query runs one statement, and calls each for every row as it arrives. A cell
// is the server's text, or nil for NULL, and is valid until each returns. An
// error from each is returned as it is, and closes the connection.
func (c *Conn) Query(ctx context.Context, sql string, each func(row [][]byte) error) error {
	return c.query(ctx, sql, nil, each)
}

// A Result is the whole of a small result.
type Result struct {
	Columns []string
	// Rows has "" for NULL.
	Rows [][]string
}

// Get returns a row's value in the column of that name, in any letter case, or
// "" if there is no such row or column.
func (r *Result) Get(row int, column string) string {
	i := slices.IndexFunc(r.Columns, func(name string) bool { return strings.EqualFold(name, column) })
	if i < 0 || row >= len(r.Rows) {
		return ""
	}
	return r.Rows[row][i]
}

// Select runs one statement, and returns a copy of all its rows.
func (c *Conn) Select(ctx context.Context, sql string) (*Result, error) {
	r := &Result{}
	err := c.query(ctx, sql, &r.Columns, func(cells [][]byte) error {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		r.Rows = append(r.Rows, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Value returns the first cell of a statement's result, or "" if it is NULL or
// there is no row.
func (c *Conn) Value(ctx context.Context, sql string) (string, error) {
	r, err := c.Select(ctx, sql)
	if err != nil || len(r.Rows) == 0 {
		return "", err
	}
	return r.Rows[0][0], nil
}

func (c *Conn) query(ctx context.Context, sql string, names *[]string, each func([][]byte) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if c.broken != nil {
		return c.broken
	}
	stop := context.AfterFunc(ctx, c.HangUp)
	const comQuery = 3
	err := c.send(append([]byte{comQuery}, sql...))
	inStep := false
	if err == nil {
		inStep, err = c.readResult(names, each)
	}
	interrupted := !stop()
	if interrupted || !inStep {
		c.broken = fmt.Errorf("%w: an earlier query was cut short", errLost)
		c.HangUp()
	}
	if interrupted && (err == nil || errors.Is(err, errLost)) {
		return ctx.Err()
	}
	return err
}

// readResult reports whether it has read all of the server's answer.
func (c *Conn) readResult(names *[]string, each func([][]byte) error) (whole bool, err error) {
	packet, err := c.message()
	switch {
	case err != nil:
		return false, err
	case packet[0] == 0:
		return true, nil
	case packet[0] == 0xff:
		return true, parseError(packet)
	}
	count, _, ok := cutLength(packet)
	if !ok || count == 0 || count > 1<<16 {
		return false, errProtocol
	}
	row := make([][]byte, count)
	for inRows := false; ; {
		packet, err := c.message()
		switch {
		case err != nil:
			return false, err
		case packet[0] == 0xff:
			return true, parseError(packet)
		case isEOF(packet) && inRows:
			return true, nil
		case isEOF(packet):
			if inRows = true; names != nil && len(*names) != len(row) {
				return false, errProtocol
			}
		case inRows:
			if rest, ok := cutCells(packet, row); !ok || len(rest) > 0 {
				return false, errProtocol
			}
			if err := each(row); err != nil {
				return false, err
			}
		case names != nil:
			var definition [5][]byte // catalog, database, table, its real name, column
			if _, ok := cutCells(packet, definition[:]); !ok {
				return false, errProtocol
			}
			*names = append(*names, string(definition[4]))
		}
	}
}

func isEOF(packet []byte) bool { return packet[0] == 0xfe && len(packet) < 9 }

// message returns the next message, which is not empty. One of 16 MB or more
// comes in several packets.
func (c *Conn) message() ([]byte, error) {
	var joined []byte
	for {
		packet, err := c.packets.next()
		switch {
		case err != nil:
			return nil, err
		case joined == nil && len(packet) == 0:
			return nil, errProtocol
		case joined == nil && len(packet) < FullPacket:
			return packet, nil
		}
		if joined = append(joined, packet...); len(packet) < FullPacket {
			return joined, nil
		}
	}
}

func cutCells(b []byte, cells [][]byte) (rest []byte, ok bool) {
	for i := range cells {
		if len(b) > 0 && b[0] == 0xfb {
			cells[i], b = nil, b[1:]
			continue
		}
		var size uint64
		if size, b, ok = cutLength(b); !ok || size > uint64(len(b)) {
			return nil, false
		}
		cells[i], b = b[:size:size], b[size:]
	}
	return b, true
}

func cutLength(b []byte) (n uint64, rest []byte, ok bool) {
	switch {
	case len(b) >= 1 && b[0] < 0xfb:
		return uint64(b[0]), b[1:], true
	case len(b) >= 3 && b[0] == 0xfc:
		return uint64(binary.LittleEndian.Uint16(b[1:])), b[3:], true
	case len(b) >= 4 && b[0] == 0xfd:
		return uint64(binary.LittleEndian.Uint32(b) >> 8), b[4:], true
	case len(b) >= 9 && b[0] == 0xfe:
		return binary.LittleEndian.Uint64(b[1:]), b[9:], true
	}
	return 0, nil, false
}

// QuoteName writes an identifier, or several with dots between them.
func QuoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}

// QuoteText writes a text as an expression that means the same whether or not
// the session's sql_mode has NO_BACKSLASH_ESCAPES.
func QuoteText(s string) string {
	if strings.ContainsAny(s, "\\\x00") {
		return "_utf8mb4 X'" + hex.EncodeToString([]byte(s)) + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
