package mytypes

import (
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errDate      = malformed("a date")
	errNoSuchDay = semantic.DoesNotFit("the month has no such day", "set time.precision.mode to structured")
)

// A dateTime is what a server holds, which may be no day of the calendar: any
// of its parts may be 0, and under ALLOW_INVALID_DATES any month has 31 days.
type dateTime struct {
	year, month, day int64
	clock            time.Duration
}

func (d dateTime) isZero() bool { return d.year == 0 || d.month == 0 || d.day == 0 }

func (d dateTime) isWellFormed() bool {
	return d.year >= 0 && d.year <= 9999 && d.month <= 12 && d.day <= 31 && d.clock >= 0 && d.clock < semantic.Day
}

func (d dateTime) exists() bool {
	return d.day <= 28 || semantic.Days(d.year, d.month, d.day) < semantic.Days(d.year+d.month/12, d.month%12+1, 1)
}

func (o options) dateCodec(col *ddl.Column) *codec {
	c := &codec{zero: "1970-01-01", literal: dateLiteral(col), hasZeroDates: true}
	var enc semantic.Encoding[dateTime]
	switch col.Type {
	case ddl.Date:
		enc = o.calendar(o.Time.Date())
		c.fromLog = only(binlog.TypeDate, via(readDate, enc, errDate))
	case ddl.DateTime:
		enc = o.calendar(o.Time.Timestamp(timePrecision(col)))
		c.fromLog = temporalForms[dateTime]{binlog.TypeDatetime2, binlog.TypeDatetime, readDateTime, readOldDateTime}.fromLog(col.Scale, enc)
	default:
		instant := o.Time.ZonedTimestamp(timePrecision(col))
		enc = o.calendar(instant)
		c.fromLog = temporalForms[time.Duration]{binlog.TypeTimestamp2, binlog.TypeTimestamp, readTimestamp, readOldTimestamp}.
			fromLog(col.Scale, sinceEpoch(instant, enc))
		if o.Time != semantic.TimeStructured {
			c.ownZero = envelope.String("1970-01-01T00:00:00Z") // Debezium writes no fraction here
		}
	}
	c.schema, c.fromText = enc.Schema, via(parseDateTime, enc, errDate)
	return c
}

func timePrecision(col *ddl.Column) int {
	if col.Scale == 0 {
		return semantic.Undeclared
	}
	return col.Scale
}

// temporalForms are today's form of a type, whose metadata is its scale, and
// that from before MySQL 5.6, which has none.
type temporalForms[T any] struct {
	today, old         binlog.ColumnType
	readToday, readOld func(cell []byte, scale int) (T, bool)
}

func (f temporalForms[T]) fromLog(scale int, enc semantic.Encoding[T]) func(binlog.Column) Decoder {
	return func(wire binlog.Column) Decoder {
		read := f.readOld
		if wire.Type == f.today {
			read = f.readToday
		}
		fits := scale >= 0 && scale <= 6 && (wire.Type == f.old || wire.Type == f.today && int(wire.Meta) == scale)
		return when(fits, func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
			v, ok := read(cell, scale)
			if !ok {
				return envelope.Value{}, errTime
			}
			return enc.Encode(v, a)
		})
	}
}

// calendar gives null for a zero date. The structured schemas, which all begin
// with year, month and day, can hold any date as it is.
func (o options) calendar(enc semantic.Encoding[semantic.Moment]) semantic.Encoding[dateTime] {
	structured, adjustYears := o.Time == semantic.TimeStructured, o.adjustYears
	return semantic.Encoding[dateTime]{Schema: enc.Schema, Encode: func(d dateTime, a *envelope.Arena) (envelope.Value, error) {
		switch {
		case !d.isWellFormed():
			return envelope.Value{}, errDate
		case !d.isZero() && d.exists():
			if adjustYears {
				d.year = withCentury(d.year)
			}
			return enc.Encode(semantic.Moment{Days: semantic.Days(d.year, d.month, d.day), Clock: d.clock}, a)
		case structured:
			v, err := enc.Encode(semantic.Moment{Clock: d.clock}, a)
			slots := v.Items()
			slots[0], slots[1], slots[2] = envelope.Int(d.year), envelope.Int(d.month), envelope.Int(d.day)
			return v, err
		case d.isZero():
			return envelope.Value{}, nil
		default:
			return envelope.Value{}, errNoSuchDay
		}
	}}
}

func parseDateTime(text []byte) (d dateTime, ok bool) {
	const dateLen = len("2006-01-02")
	if len(text) < dateLen || text[4] != '-' || text[7] != '-' {
		return d, false
	}
	d.year, d.month, d.day = digits(text[:4]), digits(text[5:7]), digits(text[8:dateLen])
	if ok = true; len(text) > dateLen {
		d.clock, ok = parseTime(text[dateLen+1:])
	}
	return d, ok && d.year|d.month|d.day >= 0
}

// digits reads a few of them, and gives -1 for any other text.
func digits(text []byte) (n int64) {
	for _, c := range text {
		if c-'0' > 9 {
			return -1
		}
		n = n*10 + int64(c-'0')
	}
	return n
}

func readDate(cell []byte) (dateTime, bool) {
	n := int64(littleEndian(cell))
	return dateTime{year: n >> 9, month: n >> 5 & 15, day: n & 31}, len(cell) == 3
}

func readDateTime(cell []byte, scale int) (dateTime, bool) {
	const size = 5
	if len(cell) != size+fractionSize(scale) {
		return dateTime{}, false
	}
	d := unpackDateTime(int64(bigEndian(cell[:size])) - 1<<(8*size-1))
	d.clock += time.Duration(bigEndian(cell[size:])) * fractionUnit[len(cell)-size]
	return d, true
}

func unpackDateTime(n int64) dateTime {
	months := n >> 22
	return dateTime{months / 13, months % 13, n >> 17 & 31, unpackClock(n & (1<<17 - 1))}
}

// readOldDateTime reads the digits YYYYMMDDhhmmss as one number or, if there
// is a fraction, MariaDB 5.3's count of its units.
func readOldDateTime(cell []byte, scale int) (dateTime, bool) {
	if scale == 0 {
		n := int64(littleEndian(cell))
		return dateTime{n / 1e10, n / 1e8 % 100, n / 1e6 % 100, decimalClock(n % 1e6)}, len(cell) == 8
	}
	n, perDay := int64(bigEndian(cell)), int64(semantic.Day/scaleUnit(scale))
	days := n / perDay
	return dateTime{days / 32 / 13, days / 32 % 13, days % 32, time.Duration(n%perDay) * scaleUnit(scale)},
		len(cell) == [...]int{0, 6, 6, 7, 7, 7, 8}[scale]
}

func readTimestamp(cell []byte, scale int) (time.Duration, bool) {
	if len(cell) != 4+fractionSize(scale) {
		return 0, false
	}
	return time.Duration(bigEndian(cell[:4]))*time.Second + time.Duration(bigEndian(cell[4:]))*fractionUnit[len(cell)-4], true
}

func readOldTimestamp(cell []byte, scale int) (time.Duration, bool) {
	switch {
	case len(cell) != 4+fractionSize(scale):
		return 0, false
	case scale == 0:
		return time.Duration(littleEndian(cell)) * time.Second, true
	default:
		return time.Duration(bigEndian(cell[:4]))*time.Second + time.Duration(bigEndian(cell[4:]))*scaleUnit(scale), true
	}
}

// sinceEpoch takes the epoch itself as the zero date.
func sinceEpoch(instant semantic.Encoding[semantic.Moment], date semantic.Encoding[dateTime]) semantic.Encoding[time.Duration] {
	return semantic.Encoding[time.Duration]{Schema: instant.Schema, Encode: func(d time.Duration, a *envelope.Arena) (envelope.Value, error) {
		if d == 0 {
			return date.Encode(dateTime{}, a)
		}
		return instant.Encode(semantic.Moment{}.Add(d), a)
	}}
}

// appendDate and appendDateTime write the servers' text.
func appendDate(dst []byte, d dateTime) []byte {
	dst = append(appendDigits(dst, uint64(d.year), 4), '-')
	dst = append(appendDigits(dst, uint64(d.month), 2), '-')
	return appendDigits(dst, uint64(d.day), 2)
}

func appendDateTime(dst []byte, d dateTime) []byte {
	return appendTime(append(appendDate(dst, d), ' '), d.clock)
}
