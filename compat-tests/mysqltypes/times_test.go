package mysqltypes

import (
	"fmt"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
)

// date is now and then a zero date, or a day that its month lacks.
func (r *round) date() string {
	return fmt.Sprintf("%04d-%02d-%02d", sample.Pick(r, r.IntN(10000), 1670+r.IntN(600), sample.Pick(r, 0, 1, 69, 1582, 1969, 1970, 9999)),
		r.IntN(13), sample.Pick(r, r.IntN(32), 28+r.IntN(4)))
}

func (r *round) clock(hours int) string {
	return fmt.Sprintf("%02d:%02d:%02d.%s0", r.IntN(hours), r.IntN(60), r.IntN(60), r.Chars("00123456789", r.IntN(6)+1))
}

const (
	// A date that is not real is sent as null, except in a struct.
	isReal = "YEAR(@v) > 0 AND MONTH(@v) > 0 AND DAY(@v) BETWEEN 1 AND DAY(LAST_DAY(MAKEDATE(2000 + YEAR(@v) % 400, 1) + INTERVAL MONTH(@v) - 1 MONTH))"
	micros = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', @v)"
	// The shortest fraction, and the zone.
	isoEnd = "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM CONCAT('.', LPAD(MICROSECOND(@v), 6, '0')))), 'Z'"

	dateFields  = "'year', YEAR(@v) + 0, 'month', MONTH(@v) + 0, 'day', DAY(@v) + 0, 'specialValue', NULL"
	clockFields = ", 'hour', HOUR(@v), 'minute', MINUTE(@v), 'second', SECOND(@v), 'nanos', MICROSECOND(@v) * 1000"
)

func when(condition, value string) string { return fmt.Sprintf("IF(%s, %s, NULL)", condition, value) }

func (r *round) times() []kind {
	mode := r.config["time.precision.mode"]
	date := kind{definition: "DATE", want: when(isReal, "DATEDIFF(@v, '1970-01-01')"), draw: func() string { return "'" + r.date() + "'" }}
	switch mode {
	case "isostring":
		date.want = when(isReal, "CONCAT(@v, 'Z')")
	case "structured":
		date.want, date.normal = "JSON_OBJECT("+dateFields+")", asJSON
	}
	kinds := []kind{date}
	for scale := range 7 {
		kinds = append(kinds, r.time(mode, scale), r.dateTime(mode, scale), r.timestamp(mode, scale))
	}
	return kinds
}

func precision(scale int) string { return fmt.Sprintf(", 'precision', NULLIF(%d, 0))", scale) }

// withScale leaves out a scale of 0, which Debezium would take as 10.
func withScale(name string, scale int) string {
	if scale == 0 {
		return name
	}
	return fmt.Sprintf("%s(%d)", name, scale)
}

func (r *round) time(mode string, scale int) kind {
	const (
		sign    = "IF(@v < TIME '00:00:00', -1, 1)"
		elapsed = sign + " * (((HOUR(@v) * 60 + MINUTE(@v)) * 60 + SECOND(@v)) * 1000000 + MICROSECOND(@v))"
		ofDay   = elapsed + " BETWEEN 0 AND 86400000000"
	)
	k := kind{definition: withScale("TIME", scale), want: elapsed, draw: func() string {
		return "'" + sample.Pick(r, "", "", "-") + sample.Pick(r, r.clock(1), r.clock(24), r.clock(900), sample.Pick(r, "24:00:00", "00:00:00.5")) + "'"
	}}
	switch mode {
	case "nanoseconds":
		k.want += " * 1000"
	case "connect":
		k.want = when(ofDay, elapsed+" DIV 1000")
	case "isostring":
		k.want = when(ofDay, "CONCAT(TIME_FORMAT(@v, '%H:%i:%s'), "+isoEnd+")")
	case "structured":
		k.normal = asJSON
		k.want = fmt.Sprintf("JSON_OBJECT('years', 0, 'months', 0, 'days', 0, 'hours', %[1]s * HOUR(@v), 'minutes', %[1]s * MINUTE(@v), "+
			"'seconds', %[1]s * SECOND(@v), 'nanos', %[1]s * MICROSECOND(@v) * 1000", sign) + precision(scale)
	}
	return k
}

func (r *round) dateTime(mode string, scale int) kind {
	k := kind{definition: withScale("DATETIME", scale), want: when(isReal, micros), draw: func() string { return "'" + r.date() + " " + r.clock(24) + "'" }}
	switch {
	case mode == "connect", mode == "adaptive_time_microseconds" && scale <= 3:
		k.want = when(isReal, "("+micros+" - MICROSECOND(@v) % 1000) DIV 1000")
	case mode == "nanoseconds":
		k.want = when(isReal+" AND ABS("+micros+") <= 9223372036854775", micros+" * 1000")
	case mode == "isostring":
		k.want = when(isReal, "CONCAT(DATE_FORMAT(@v, '%Y-%m-%dT%H:%i:%s'), "+isoEnd+")")
	case mode == "structured":
		k.want, k.normal = "JSON_OBJECT("+dateFields+clockFields+precision(scale), asJSON
	}
	return k
}

func (r *round) timestamp(mode string, scale int) kind {
	k := kind{definition: withScale("TIMESTAMP", scale), want: when("YEAR(@v) > 0", "CONCAT(REPLACE(@v, ' ', 'T'), 'Z')"), draw: func() string {
		return sample.Pick(r, sample.Pick(r, "0", "FROM_UNIXTIME(1)", "FROM_UNIXTIME(2147483647)"), fmt.Sprintf("FROM_UNIXTIME(%d.%06d)", 1+r.Int32N(1<<31-3), r.IntN(1e6)))
	}}
	if mode == "structured" {
		k.want, k.normal = "JSON_OBJECT('offsetSeconds', 0, 'zoneId', 'Z', "+dateFields+clockFields+precision(scale), asJSON
	}
	return k
}
