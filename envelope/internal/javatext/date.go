package javatext

import "time"

// DayMillis is the length of a day.
const DayMillis = 24 * 60 * 60 * 1000

// gregorianStart is 1582-10-15, before which java.util.Date counts in the
// Julian calendar.
const gregorianStart = -141427 * DayMillis

// AppendDate is java.util.Date.toString in a JVM whose time zone is UTC.
func AppendDate(dst []byte, millis int64) []byte {
	t := time.UnixMilli(millis).UTC()
	year, month, day := t.Date()
	if millis < gregorianStart {
		year, month, day = julianDate(t)
	}
	if year < 1 {
		year = 1 - year // Java prints the year BC, without the era
	}
	dst = append(t.AppendFormat(dst, "Mon "), month.String()[:3]...)
	dst = append(dst, ' ', '0'+byte(day/10), '0'+byte(day%10))
	return AppendInt(t.AppendFormat(dst, " 15:04:05 UTC "), int64(year))
}

// julianDate moves t by whole leap cycles into the years after 2000, where the
// two calendars have the same leap years, and reads the date there.
func julianDate(t time.Time) (year int, month time.Month, day int) {
	const (
		daySeconds   = DayMillis / 1000
		cycleSeconds = (4*365 + 1) * daySeconds
		julianLag    = 13 * daySeconds // from 1900 to 2100
		year2000     = 946_684_800
	)
	seconds := t.Unix() - julianLag
	cycles := (year2000-seconds)/cycleSeconds + 1
	year, month, day = time.Unix(seconds+cycles*cycleSeconds, 0).UTC().Date()
	return year - 4*int(cycles), month, day
}
