package javatext

import (
	"time"

	"github.com/spoorcdc/spoor/envelope/java"
)

// DayMillis is the length of a day.
const DayMillis = 24 * 60 * 60 * 1000

// AppendDate is java.util.Date.toString in a JVM whose time zone is UTC.
func AppendDate(dst []byte, millis int64) []byte {
	t := time.UnixMilli(millis).UTC()
	year, month, day := java.Date(t.Truncate(24*time.Hour).Unix() / (DayMillis / 1000))
	if year < 1 {
		year = 1 - year // Java prints the year BC, without the era
	}
	dst = append(t.AppendFormat(dst, "Mon "), month.String()[:3]...)
	dst = append(dst, ' ', '0'+byte(day/10), '0'+byte(day%10))
	return AppendInt(t.AppendFormat(dst, " 15:04:05 UTC "), int64(year))
}
