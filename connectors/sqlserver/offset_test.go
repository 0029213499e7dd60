package sqlserver

import (
	"math/rand/v2"
	"testing"

	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/offsets"
)

func randomLSN(r *rand.Rand) lsn {
	l := lsn{3: 1}
	for i := 4; i < len(l); i++ {
		l[i] = []byte{0, 1, 0xff}[r.IntN(3)] // so that carries are common
	}
	return l
}

func TestAnOffsetKeepsItsPosition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		reading := tsql.Reading(r.IntN(2) == 0)
		p := position{last: key{randomLSN(r), 0, randomLSN(r), []int64{opDelete, opInsert, opAfter}[r.IntN(3)]}, serial: 1 + r.Int64N(2), wentBack: r.IntN(2) == 0}
		if reading == tsql.Direct {
			p.last.command = r.Int64N(3)
		}
		p.next = []lsn{p.last.commit, p.last.commit.next(), p.last.commit.next().next()}[r.IntN(3)]
		p.partial = p.next == p.last.commit
		got, err := parseOffset(p.offset(reading), reading)
		if err != nil || got.next != p.next || got.partial != p.partial || got.inherited || p.partial && (got.last != p.last || got.serial != p.serial) {
			t.Fatalf("%+v became %+v, %v", p, got, err)
		}
		if other, _ := parseOffset(p.offset(reading), !reading); other.next != p.next || other.partial || other.reordered != p.partial {
			t.Fatalf("in the other mode, %+v became %+v", p, other)
		}
	}
}

func TestBadOffsetsAreRefused(t *testing.T) {
	for _, o := range []offsets.Offset{{}, {keyCommit: int64(1)}, {keyCommit: "25:d48:5"}, {keyCommit: noLSN, keySerial: int64(-1)}, {keyCommit: noLSN, keyChange: "x"}} {
		if _, err := parseOffset(o, tsql.Direct); err == nil {
			t.Errorf("%v was taken", o)
		}
	}
}

func TestTheMaskCountsFromItsLastByte(t *testing.T) {
	for ordinal := int64(1); ordinal <= 16; ordinal++ {
		if got := hasChanged([]byte{0x01, 0x04}, ordinal); got != (ordinal == 3 || ordinal == 9) {
			t.Errorf("column %d has changed: %v", ordinal, got)
		}
	}
}
