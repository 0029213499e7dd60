package statetopic

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

type retaining struct {
	connect.State
	retention time.Duration
}

func (r retaining) Retention() time.Duration { return r.retention }

func TestAnEntryIsRemovedOnceTheOffsetAndTheRetentionHavePassedIt(t *testing.T) {
	for _, c := range []struct {
		stored    int64
		retention time.Duration
		want      []string
	}{
		{9, 0, nil},
		{10, 0, []string{"a"}},
		{20, 0, []string{"a", "b"}},
		{20, 85 * time.Microsecond, []string{"a"}},
		{20, -1, nil},
	} {
		var p Pruner
		p.Add("a", 10)
		p.Add("b", 20)
		state, now, confirmed := retaining{retention: c.retention}, time.UnixMicro(100), false
		b := &connect.Batch{Stored: func() { confirmed = true }}
		if p.Watch(b, c.stored); p.TakeDue(state, now) != nil {
			t.Errorf("%+v: something is removed before the offset is stored", c)
		}
		b.Stored()
		got := slices.Concat(p.TakeDue(state, now), p.TakeDue(state, now))
		if !slices.Equal(got, c.want) || !confirmed {
			t.Errorf("%+v: %q are removed, and the connector's own call is made: %t", c, got, confirmed)
		}
	}
}

func TestALaterFormatIsToldFromDamage(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":2,"stamp":"in another form"}`: "upgrade this worker",
		`{"version":1,"stamp":"damaged"}`:         "cannot be read",
		`{`:                                       "cannot be read",
	} {
		if err := Decode("key", []byte(value), 1, new(struct{ Stamp int64 })); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", value, err)
		}
	}
}
