package mstypes

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/envelope"
)

func mapped(t Type, dflt string) Mapping {
	cfg, _ := Settings.Parse(nil)
	t.User = t.System
	return Map(cfg, slog.New(slog.DiscardHandler), "t", Column{Name: "c", Type: t, Default: &dflt})
}

func TestDefaults(t *testing.T) {
	for _, c := range []struct {
		typ  Type
		text string
		want envelope.Value
	}{
		{Type{System: typeBigInt}, "((3147483648.))", envelope.Int(3147483648)},
		{Type{System: typeNVarChar}, "(N'it''s (so)')", envelope.String("it's (so)")},
		{Type{System: typeVarChar}, "('a'+'b')", envelope.Value{}},
		{Type{System: typeBit}, "(NULL)", envelope.Value{}},
		{Type{System: typeDateTime, Scale: 3}, "('1970-01-01 00:00:00.789')", envelope.Int(790)},
		{Type{System: typeDateTime, Scale: 3}, "(getdate())", envelope.Value{}},
		{Type{System: typeDateTimeOffset, Scale: 7}, "('2019-01-01 00:00:00.12+02:00')", envelope.String("2019-01-01T00:00:00.12+02:00")},
	} {
		if got := mapped(c.typ, c.text).Schema.Default; !got.Equal(c.want) {
			t.Errorf("%s gives %v, want %v", c.text, got, c.want)
		}
	}
}

func TestAnyValueGivesAnEventOrAnError(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for system := range jdbcTypes {
		m := mapped(Type{System: system, Precision: 10, Scale: 7}, "")
		for i := 0; i < 100 && m.Schema != nil; i++ {
			b := make([]byte, r.IntN(20))
			for j := range b {
				b[j] = "0123456789.-\xff"[r.IntN(13)]
			}
			for _, v := range []any{b, string(b), r.Int64(), r.Float64(), true, time.Unix(r.Int64N(2e11), 0).UTC()} {
				if got, err := m.Decode(v, &envelope.Arena{}); err == nil && got.IsNull() {
					t.Fatalf("type %d makes null of %v", system, v)
				}
			}
		}
	}
}
