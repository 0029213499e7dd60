// Package datefmt is Java's SimpleDateFormat, in UTC and the locale en-US. So
// dates before 1582-10-15 are Julian, and weeks begin on Sunday.
package datefmt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/envelope/java"
)

const (
	dayMillis = 24 * 60 * 60 * 1000
	letters   = "GyYMLwWDdFEuaHkKhmsSzZX"
)

// A Format is a compiled pattern. It is safe for concurrent use.
type Format struct {
	pattern string
	tokens  []token
}

// A token is a run of one letter, or else a literal.
type token struct {
	letter  byte
	count   int
	literal string
}

func (t token) isNumber() bool {
	return t.letter != 0 && strings.IndexByte("GEazZX", t.letter) < 0 && (t.letter != 'M' && t.letter != 'L' || t.count < 3)
}

// Compile reads a pattern.
func Compile(text string) (*Format, error) {
	f, quoted := &Format{pattern: text}, false
	for rest := text; rest != ""; {
		c, t, size := rest[0], token{literal: rest[:1]}, 1
		switch {
		case strings.HasPrefix(rest, "''"):
			size = 2
		case c == '\'':
			quoted, rest = !quoted, rest[1:]
			continue
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
		case strings.IndexByte(letters, c) < 0:
			return nil, fmt.Errorf("%c is not a letter of Java's date patterns; put text in single quotes, as in 'T'", c)
		default:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if t = (token{letter: c, count: size}); c == 'X' && size > 3 {
				return nil, errors.New("a date pattern takes X, XX or XXX, and no more")
			}
		}
		f.tokens, rest = append(f.tokens, t), rest[size:]
	}
	if quoted {
		return nil, errors.New("a single quote is not closed; write two for a quote itself")
	}
	return f, nil
}

// String returns the pattern.
func (f *Format) String() string { return f.pattern }

func weekday(days int64) int64 { return ((days+4)%7 + 7) % 7 }

func sundayOf(days int64) int64 { return days - weekday(days) }

// A moment is a time, taken apart.
type moment struct {
	days, ofDay int64
	year, day   int
	month       time.Month
}

// week returns the year to which the week belongs, and its number there. The
// first week is the one with January 1.
func (m *moment) week() (year int, week int64) {
	year, _, _ = java.Date(sundayOf(m.days) + 6)
	return year, (sundayOf(m.days)-sundayOf(java.Days(year, time.January, 1)))/7 + 1
}

// Append writes a time, given in milliseconds since the epoch.
func (f *Format) Append(dst []byte, millis int64) []byte {
	m := moment{days: millis / dayMillis, ofDay: millis % dayMillis}
	if m.ofDay < 0 {
		m.days, m.ofDay = m.days-1, m.ofDay+dayMillis
	}
	m.year, m.month, m.day = java.Date(m.days)
	for _, t := range f.tokens {
		if !t.isNumber() {
			dst = append(dst, m.text(t)...)
			continue
		}
		n := m.number(t)
		if n < 0 { // a week's year has no era
			dst, n = append(dst, '-'), -n
		}
		var buf [20]byte
		digits := strconv.AppendInt(buf[:0], n, 10)
		for range t.count - len(digits) {
			dst = append(dst, '0')
		}
		dst = append(dst, digits...)
	}
	return dst
}

func (m *moment) number(t token) int64 {
	hour := m.ofDay / 3_600_000
	switch t.letter {
	case 'y', 'Y':
		year := m.year
		if t.letter == 'Y' {
			year, _ = m.week()
		} else if year < 1 {
			year = 1 - year
		}
		if t.count == 2 {
			year %= 100
		}
		return int64(year)
	case 'M', 'L':
		return int64(m.month)
	case 'w':
		_, week := m.week()
		return week
	case 'W':
		return (sundayOf(m.days)-sundayOf(java.Days(m.year, m.month, 1)))/7 + 1
	case 'D':
		return m.days - java.Days(m.year, time.January, 1) + 1
	case 'd':
		return int64(m.day)
	case 'F':
		return (m.days-java.Days(m.year, m.month, 1))/7 + 1
	case 'u':
		return (weekday(m.days)+6)%7 + 1
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'm':
		return m.ofDay / 60_000 % 60
	case 's':
		return m.ofDay / 1000 % 60
	}
	return m.ofDay % 1000
}

const longUTC = "Coordinated Universal Time"

var (
	eras     = []string{"BC", "AD"}
	halves   = []string{"AM", "PM"}
	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

func (m *moment) text(t token) string {
	name := t.literal
	switch t.letter {
	case 'G':
		return eras[min(max(m.year, 0), 1)]
	case 'a':
		return halves[m.ofDay/(dayMillis/2)]
	case 'Z':
		return "+0000"
	case 'X':
		return "Z"
	case 'z':
		if t.count < 4 {
			return "UTC"
		}
		return longUTC
	case 'M', 'L':
		name = months[m.month-1]
	case 'E':
		name = weekdays[weekday(m.days)]
	}
	if t.letter != 0 && t.count < 4 {
		return name[:3]
	}
	return name
}
