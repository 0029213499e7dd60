package semantic

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
)

// anyTime favours the times at which a count of nanoseconds or of microseconds
// overflows.
var anyTime = rapid.Custom(func(t *rapid.T) time.Time {
	around := rapid.SampledFrom([]time.Time{
		time.Unix(0, 0), time.Unix(0, math.MaxInt64), time.Unix(0, math.MinInt64),
		time.UnixMicro(math.MaxInt64), time.UnixMicro(math.MinInt64),
		time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
	}).Draw(t, "around")
	days := rapid.OneOf(rapid.Just(0), rapid.IntRange(-1e6, 1e6), rapid.IntRange(-2e9, 2e9)).Draw(t, "days")
	return around.UTC().AddDate(0, 0, days).Add(time.Duration(rapid.Int64Range(-int64(Day), int64(Day)).Draw(t, "nanos")))
})

func momentOf(v time.Time) Moment {
	midnight := time.Date(v.Year(), v.Month(), v.Day(), 0, 0, 0, 0, time.UTC)
	return Moment{Days: midnight.Unix() / 86400, Clock: v.Sub(midnight)}
}

func ints(v envelope.Value) (n []int) {
	for _, item := range v.Items() {
		n = append(n, int(item.Int()))
	}
	return n
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	for v := time.Date(-401, 1, 1, 0, 0, 0, 0, time.UTC); v.Year() <= 401; v = v.Add(Day) {
		year, month, day := momentOf(v).date()
		if int(year) != v.Year() || time.Month(month) != v.Month() || int(day) != v.Day() || Days(year, month, day) != momentOf(v).Days {
			t.Fatalf("%v is %d-%d-%d, which is day %d", v, year, month, day, Days(year, month, day))
		}
	}
}

func TestTextsAndStructsAgreeWithPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyTime.Draw(t, "time")
		m, date := momentOf(v), v.Format("2006-01-02")
		if v.Year() > 9999 {
			date = "+" + date
		}
		for got, want := range map[string]string{
			encode(t, TimeISOString.Date(), m).Text():           date + "Z",
			encode(t, TimeISOString.Time(9), m.Clock).Text():    v.Format("15:04:05.999999999Z"),
			encode(t, TimeISOString.Timestamp(9), m).Text():     date + v.Format("T15:04:05.999999999Z"),
			encode(t, TimeAdaptive.ZonedTimestamp(4), m).Text(): date + v.Format("T15:04:05.0000Z"),
		} {
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}

		offset := time.Duration(rapid.IntRange(-57599, 57599).Draw(t, "offset")) * time.Second
		if got, want := encode(t, TimeAdaptive.ZonedTime(9), ZonedTime{m.Clock, offset}).Text(), v.Add(-offset).Format("15:04:05.999999999Z"); got != want {
			t.Errorf("at offset %v: got %s, want %s", offset, got, want)
		}

		want := []int{v.Year(), int(v.Month()), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), 0, 9}
		if got := ints(encode(t, TimeStructured.Timestamp(9), m)); !slices.Equal(got, want) {
			t.Errorf("got the struct %v, want %v", got, want)
		}
	})
}

func TestCountsAreExactOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyTime.Draw(t, "time")
		nanos := new(big.Int).Mul(big.NewInt(v.Unix()), big.NewInt(1e9))
		nanos.Add(nanos, big.NewInt(int64(v.Nanosecond())))
		for mode, unit := range map[TimeMode]int64{TimeConnect: 1e6, TimeMicroseconds: 1e3, TimeNanoseconds: 1} {
			want := new(big.Int).Div(nanos, big.NewInt(unit))
			fits := want.IsInt64() && want.Int64() != math.MaxInt64 && want.Int64() != math.MinInt64
			got, err := mode.Timestamp(9).Encode(momentOf(v), nil)
			if fits && (err != nil || got.Int() != want.Int64()) || !fits && !errors.Is(err, ErrDoesNotFit) {
				t.Errorf("%s: got %d and error %v, want %v", mode, got.Int(), err, want)
			}
		}
	})
}

func TestUnitFollowsPrecision(t *testing.T) {
	for _, c := range []struct {
		mode      TimeMode
		precision int
		want      string
	}{
		{TimeAdaptive, 3, "INT32 io.debezium.time.Time, io.debezium.time.Timestamp"},
		{TimeAdaptive, 4, "INT64 io.debezium.time.MicroTime, io.debezium.time.MicroTimestamp"},
		{TimeAdaptive, 7, "INT64 io.debezium.time.NanoTime, io.debezium.time.NanoTimestamp"},
		{TimeAdaptiveMicroseconds, 0, "INT64 io.debezium.time.MicroTime, io.debezium.time.Timestamp"},
		{TimeAdaptiveMicroseconds, 7, "INT64 io.debezium.time.MicroTime, io.debezium.time.NanoTimestamp"},
		{TimeConnect, 7, "INT32 " + envelope.TimeName + ", " + envelope.TimestampName},
	} {
		clock, stamp := c.mode.Time(c.precision).Schema, c.mode.Timestamp(c.precision).Schema
		if got := fmt.Sprintf("%v %s, %s", clock.Type, clock.Name, stamp.Name); got != c.want {
			t.Errorf("%s at precision %d: got %s, want %s", c.mode, c.precision, got, c.want)
		}
	}
}
