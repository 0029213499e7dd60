package java

import "time"

const (
	daySeconds = 24 * 60 * 60
	// gregorianStart is 1582-10-15, before which java.util.Date counts in the
	// Julian calendar.
	gregorianStart = -141427

	// From 1901 to 2099 the two calendars have the same leap years, and are 13
	// days apart. So a Julian date is found there, and moved by whole leap cycles.
	leapCycle = 4*365 + 1
	julianLag = 13
	year2000  = 10957
)

// Date is the date that a GregorianCalendar gives a day since 1970-01-01. The
// year 0 is 1 BC.
func Date(days int64) (year int, month time.Month, day int) {
	var cycles int64
	if days < gregorianStart {
		days -= julianLag
		cycles = (year2000-days)/leapCycle + 1
	}
	year, month, day = time.Unix((days+cycles*leapCycle)*daySeconds, 0).UTC().Date()
	return year - 4*int(cycles), month, day
}

// Days is the inverse of [Date]. A month or a day beyond its range carries over.
func Days(year int, month time.Month, day int) int64 {
	gregorian := func(year, day int) int64 {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / daySeconds
	}
	if days := gregorian(year, day); days >= gregorianStart {
		return days
	}
	cycles := (2000 - year - int(month)/12) / 4
	return gregorian(year+4*cycles, 1) + int64(day-1) - int64(cycles)*leapCycle + julianLag
}
