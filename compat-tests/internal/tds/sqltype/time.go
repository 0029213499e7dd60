package sqltype

import (
	"math"
	"strings"
	"time"
)

// Zoneless values are held in UTC, and a time of day on the first day of datetime.
var (
	dayOne      = time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	dateTimeDay = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)
)

const secondsPerDay = 24 * 60 * 60

var timeLayouts = []string{
	"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04",
	"2006-01-02", "20060102", "15:04:05", "15:04",
}

func parseTime(s string) time.Time {
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(s, "T", " ", 1), time.UTC); err == nil {
			if t.Year() == 0 {
				return t.AddDate(1900, 0, 0)
			}
			return t
		}
	}
	panic(Errorf(241, "Conversion failed when converting date and/or time from character string."))
}

func toTime(v any, from, to Type) time.Time {
	t, ok := v.(time.Time)
	if s, isString := v.(string); isString {
		t = parseTime(s)
	} else if !ok {
		panic(clash(from, to))
	}
	if to.Kind != DateTimeOffset {
		t = Relabel(t, time.UTC)
	}
	switch to.Kind {
	case Date:
		return t.Add(-clock(t))
	case SmallDateTime:
		return t.Round(time.Minute)
	case DateTime:
		return t.Add(fromTicks(toTicks(clock(t))) - clock(t))
	case Time:
		return dateTimeDay.Add(clock(t.Round(unitOf(to.Scale))))
	}
	return t.Round(unitOf(to.Scale))
}

// Relabel returns the same wall clock in another zone.
func Relabel(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

func unitOf(scale int) time.Duration { return time.Duration(math.Pow10(9 - scale)) }

func clock(t time.Time) time.Duration { return t.Sub(t.Truncate(secondsPerDay * time.Second)) }

func daysSince(epoch, t time.Time) int64 {
	return (t.Add(-clock(t)).Unix() - epoch.Unix()) / secondsPerDay
}

// A datetime counts in 300ths of a second, and shows them as milliseconds.
func toTicks(d time.Duration) int64 { return (3*d.Nanoseconds() + 5e6) / 1e7 }

func fromTicks(ticks int64) time.Duration {
	return time.Duration(ticks * 1e7 / 3).Round(time.Millisecond)
}

func formatTime(v time.Time, t Type) string {
	clock := strings.TrimSuffix("15:04:05."+strings.Repeat("0", t.Scale), ".")
	switch t.Kind {
	case Date:
		return v.Format(time.DateOnly)
	case Time:
		return v.Format(clock)
	case DateTime2:
		return v.Format("2006-01-02 " + clock)
	case DateTimeOffset:
		return v.Format("2006-01-02 " + clock + " -07:00")
	}
	return v.Format("Jan _2 2006 3:04PM")
}
