package semantic

import (
	"strconv"
	"time"
)

// Day is the length of every day in a calendar without zones.
const Day = 24 * time.Hour

// A Moment is a date and a time of day in the proleptic Gregorian calendar, or
// an infinity. Its range is far wider than that of nanoseconds in an int64. The
// zero Moment is the start of 1970.
type Moment struct {
	Days     int64         // since 1970-01-01
	Clock    time.Duration // since midnight; less than a Day
	Infinity int           // 1 or -1 for the moment after or before all others
}

// Add returns the moment that is d later.
func (m Moment) Add(d time.Duration) Moment {
	days, clock := floorDiv(int64(m.Clock+d), int64(Day))
	m.Days, m.Clock = m.Days+days, time.Duration(clock)
	return m
}

// The calendar repeats every 400 years. The arithmetic below counts years from
// 1 March, so that a leap day is the last of its year.
const (
	daysPerCycle   = 400*365 + 97
	daysBefore1970 = 719468 // from 0000-03-01
)

// Days counts from 1970-01-01 to a date. The year before 1 is 0.
func Days(year, month, day int64) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	cycle, year := floorDiv(year, 400)
	return cycle*daysPerCycle + year*365 + year/4 - year/100 + (153*(month-3)+2)/5 + day - 1 - daysBefore1970
}

// date is the inverse of [Days].
func (m Moment) date() (year, month, day int64) {
	cycle, day := floorDiv(m.Days+daysBefore1970, daysPerCycle)
	year = (day - day/1460 + day/36524 - day/(daysPerCycle-1)) / 365
	day -= year*365 + year/4 - year/100
	month = (5*day + 2) / 153
	day -= (153*month+2)/5 - 1
	year, month = year+cycle*400, month+3
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

func floorDiv(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

func splitClock(clock time.Duration) (hour, minute, second, nanos int64) {
	seconds := int64(clock / time.Second)
	return seconds / 3600, seconds / 60 % 60, seconds % 60, int64(clock % time.Second)
}

// isoRoom is enough for the longest text of a moment.
const isoRoom = len("+292278994-08-16T23:00:00.000000000Z")

// appendDate writes ISO 8601, in which a year beyond four digits has a sign.
func appendDate(dst []byte, m Moment) []byte {
	year, month, day := m.date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, year, 10)
	} else {
		dst = appendTwo(appendTwo(dst, year/100), year%100)
	}
	return appendTwo(append(appendTwo(append(dst, '-'), month), '-'), day)
}

// appendClock writes as many fractional digits as given, or for 0 as many as
// are needed.
func appendClock(dst []byte, clock time.Duration, digits int) []byte {
	hour, minute, second, nanos := splitClock(clock)
	dst = appendTwo(append(appendTwo(append(appendTwo(dst, hour), ':'), minute), ':'), second)
	if digits == 0 && nanos == 0 {
		return dst
	}
	var fraction [9]byte
	for i, n := len(fraction)-1, uint32(nanos); i >= 0; i, n = i-1, n/10 {
		fraction[i] = '0' + byte(n%10)
		if digits == 0 && fraction[i] != '0' {
			digits = i + 1
		}
	}
	return append(append(dst, '.'), fraction[:min(digits, len(fraction))]...)
}

func appendTwo(dst []byte, n int64) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }
