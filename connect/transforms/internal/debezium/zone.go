package debezium

import (
	"errors"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for a machine or an image that has no zone data

	"github.com/spoorcdc/spoor/connect/internal/lazy"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

type zone struct{ *time.Location }

var zoneOffset = lazy.Regexp(`^([+-])(\d\d):([0-5]\d)(?::([0-5]\d))?$`)

func parseZone(text string) (zone, error) {
	if m := zoneOffset().FindStringSubmatch(text); m != nil {
		offset, err := time.ParseDuration(m[1] + m[2] + "h" + m[3] + "m0" + m[4] + "s")
		if err == nil && offset.Abs() <= 18*time.Hour {
			return zone{time.FixedZone("", int(offset.Seconds()))}, nil
		}
	} else if loc, err := time.LoadLocation(text); err == nil && text != "Local" {
		return zone{loc}, nil
	}
	return zone{}, errors.New("it must be a zone such as America/Los_Angeles, or an offset of at most 18 hours such as +08:00")
}

// offsetAt is the zone's offset at an instant. Both are in seconds.
func (z zone) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.Location).Zone()
	return int64(offset)
}

// offsetFor is the offset at a time on the zone's clocks. As in Java, one that
// they skip or repeat has the offset from before the change.
func (z zone) offsetFor(clock int64) int64 {
	const day = 24 * 60 * 60
	before, after := z.offsetAt(clock-day), z.offsetAt(clock+day)
	if before == after {
		return before
	}
	return z.offsetAt(clock - max(before, after))
}

// plan returns nil for a type that has no zone to convert.
func (z zone) plan(schemaName string) edit.Conversion {
	toUTC := func(clock int64) int64 { return -z.offsetFor(clock) }
	switch schemaName {
	case "io.debezium.time.Timestamp", envelope.TimestampName:
		return shifting(1e3, toUTC)
	case "io.debezium.time.MicroTimestamp":
		return shifting(1e6, toUTC)
	case "io.debezium.time.NanoTimestamp":
		return shifting(1e9, toUTC)
	case "io.debezium.time.ZonedTimestamp":
		return z.convertTimestamp
	case "io.debezium.time.ZonedTime":
		return z.convertTime
	}
	return nil
}

// planSourceTime shifts the other way than plan, as Debezium does.
func (z zone) planSourceTime(field string) edit.Conversion {
	if perSecond, ok := map[string]int64{"ts_ms": 1e3, "ts_us": 1e6, "ts_ns": 1e9}[field]; ok {
		return shifting(perSecond, z.offsetAt)
	}
	return nil
}

// infinity is the smaller in size of the two counts that stand for PostgreSQL's
// infinities. Any other count is more than 18 hours short of overflowing, but
// for one of nanoseconds.
const infinity = 9223372036825200000

var errOverflow = errors.New("the shifted time does not fit an int64; put the field in exclude.list")

func shifting(perSecond int64, by func(seconds int64) int64) edit.Conversion {
	return func(v envelope.Value, _ *envelope.Arena) (envelope.Value, error) {
		n := v.Int()
		if n >= infinity || n <= -infinity {
			return v, nil
		}
		seconds := n / perSecond
		if n%perSecond < 0 {
			seconds--
		}
		shift := by(seconds) * perSecond
		if n+shift < n != (shift < 0) {
			return v, errOverflow
		}
		return envelope.Int(n + shift), nil
	}
}

var errNotISO = errors.New("its text is not a time in ISO 8601; put the field in exclude.list")

const clockLayout = "15:04:05.999999999"

// cutOffset splits the offset, in seconds, off the end of a time.
func cutOffset(text string) (clock string, offset int64, ok bool) {
	if clock, ok = strings.CutSuffix(text, "Z"); ok {
		return clock, 0, true
	}
	at := strings.LastIndexAny(text, "+-")
	if size := len(text) - at - 1; at >= 0 && (size == len("15:04") || size == len(time.TimeOnly)) {
		t, err := time.Parse(time.TimeOnly[:size], text[at+1:])
		if offset = int64(t.Hour()*3600 + t.Minute()*60 + t.Second()); text[at] == '-' {
			offset = -offset
		}
		return text[:at], offset, err == nil
	}
	return "", 0, false
}

func appendOffset(dst []byte, offset int64) []byte {
	layout := time.TimeOnly
	if offset%60 == 0 {
		layout = "15:04"
	}
	switch {
	case offset == 0:
		return append(dst, 'Z')
	case offset < 0:
		return time.Unix(-offset, 0).UTC().AppendFormat(append(dst, '-'), layout)
	}
	return time.Unix(offset, 0).UTC().AppendFormat(append(dst, '+'), layout)
}

func (z zone) convertTimestamp(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
	if strings.TrimPrefix(v.Text(), "-") == "infinity" {
		return v, nil
	}
	// Package time reads only years of four digits. Its year 0 has a February 29.
	text, from, ok := cutOffset(v.Text())
	yearEnd := strings.IndexByte(text, 'T') - len("-01-02")
	if !ok || yearEnd < 1 {
		return v, errNotISO
	}
	const afterYear = "-01-02T" + clockLayout
	year, yearErr := strconv.Atoi(text[:yearEnd])
	clock, err := time.Parse(afterYear, text[yearEnd:])
	if yearErr != nil || err != nil {
		return v, errNotISO
	}
	clock = clock.AddDate(year, 0, 0)
	// Debezium looks the offset up by the old clock, and not by the instant. Near
	// a change it picks the wrong one, but the instant stays the same.
	to := z.offsetFor(clock.Unix())
	clock = clock.Add(time.Duration(to-from) * time.Second)
	dst := arena.Reserve(64)
	if clock.Year() > 9999 {
		dst = append(dst, '+')
	}
	return envelope.Bytes(arena.Keep(appendOffset(clock.AppendFormat(dst, "2006"+afterYear), to))), nil
}

// convertTime has no date to go by, so it takes the zone's offset of today.
func (z zone) convertTime(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
	text, from, ok := cutOffset(v.Text())
	clock, err := time.Parse(clockLayout, text)
	if !ok || err != nil {
		return v, errNotISO
	}
	to := z.offsetAt(time.Now().Unix())
	clock = clock.Add(time.Duration(to-from) * time.Second)
	return envelope.Bytes(arena.Keep(appendOffset(clock.AppendFormat(arena.Reserve(32), clockLayout), to))), nil
}
