package postgres

import (
	"strings"
	"testing"
)

func TestHowATaskStarts(t *testing.T) {
	const (
		resume, fresh, again = "resume", "snapshot", "snapshot, resume"
		fromSlot             = ""
	)
	streaming := &storedOffset{position: position{boundary: 200}, lineage: lineage{"1", 1}}
	interrupted := &storedOffset{position: position{boundary: 200}, snapshotting: true}
	within := &storedOffset{position: position{boundary: 200, last: mark{lsn: 210}, commitAt: 250}, lineage: lineage{"1", 1}}
	unsure := &storedOffset{position: within.position, unsure: true}
	noSlot, slotAhead := func(s *server) { s.slot = nil }, func(s *server) { s.slot.confirmed = 300 }
	forkedAt := func(at lsn) func(*server) {
		return func(s *server) { s.timeline, s.forks = 2, parseHistory("# note\n1\t"+at.String()+"\tpromoted\n") }
	}
	for name, c := range map[string]struct {
		setting string
		stored  *storedOffset
		change  func(*server)
		want    string // or the start of an error's cause
	}{
		"first start":                {"", nil, noSlot, fresh},
		"first start without data":   {"snapshot.mode=never", nil, nil, fromSlot},
		"restart":                    {"", streaming, nil, resume},
		"restart, always":            {"snapshot.mode=always", streaming, nil, again},
		"restart, always, slot gone": {"snapshot.mode=always", streaming, noSlot, fresh},
		"unsure, when needed":        {"snapshot.mode=when_needed", unsure, slotAhead, fresh},
		"unsure":                     {"", unsure, slotAhead, resume},
		"promoted before the commit of a transaction that is partly published": {"", within, forkedAt(250), "!not in the history"},
		"promoted after it":             {"", within, forkedAt(290), resume},
		"interrupted":                   {"", interrupted, nil, again},
		"interrupted, slot gone":        {"", interrupted, noSlot, fresh},
		"interrupted, then without":     {"snapshot.mode=no_data", interrupted, nil, "!stopped during its snapshot"},
		"loaded":                        {"snapshot.mode=initial_only", streaming, noSlot, fromSlot},
		"slot gone":                     {"", streaming, noSlot, "!does not exist"},
		"slot gone, when needed":        {"snapshot.mode=when_needed", streaming, noSlot, fresh},
		"slot gone, driver flushes":     {"lsn.flush.mode=connector_and_driver", streaming, noSlot, "!does not exist"},
		"slot lost":                     {"", streaming, func(s *server) { s.slot.lost = true }, "!invalidated"},
		"slot ahead":                    {"", streaming, slotAhead, "!has moved on"},
		"slot ahead, trusted":           {"offset.mismatch.strategy=trust_slot", streaming, slotAhead, fromSlot},
		"slot ahead, driver flushes":    {"lsn.flush.mode=connector_and_driver", streaming, slotAhead, resume},
		"publication gone":              {"", streaming, func(s *server) { s.publication = "" }, "!publication does not exist"},
		"another system":                {"", streaming, func(s *server) { s.system = "2" }, "!database system"},
		"restored to before the offset": {"", streaming, func(s *server) { s.end = 150 }, "!beyond the end"},
		"promoted after the offset":     {"", streaming, forkedAt(200), resume},
		"promoted before the offset":    {"", streaming, forkedAt(199), "!not in the history"},
	} {
		raw := map[string]string{}
		if key, value, ok := strings.Cut(c.setting, "="); ok {
			raw[key] = value
		}
		cfg, _ := settings().Parse(raw)
		s := &server{lineage: lineage{"1", 1}, end: 1000, slot: &slot{confirmed: 100}, publication: "p"}
		if c.change != nil {
			c.change(s)
		}
		start, err := modeOf(cfg).decide(c.stored, s)
		got := map[[2]bool]string{{true, false}: fresh, {false, true}: resume, {true, true}: again}[[2]bool{start.snapshot, start.resume != nil}]
		if cause, fails := strings.CutPrefix(c.want, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), cause) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
