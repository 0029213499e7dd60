//go:build large

package consumer

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestTailPrintsMillionsOfRowsOfOneTransactionInBoundedMemory(t *testing.T) {
	const rows = 2_000_000
	inBothModes(t, func(s *shop) {
		s.stream(map[string]string{"topic.creation.default.partitions": "12"})
		load := s.open(fromBeginning).expect("")
		s.exec(fmt.Sprintf("INSERT INTO a SELECT generate_series(1, %d)", rows))
		p := s.tail("--from", string(load.Bookmark), "--json")

		d := json.NewDecoder(p.out)
		until := func(want json.Token) {
			for token := json.Token(nil); token != want; {
				var err error
				if token, err = d.Token(); err != nil {
					s.Fatalf("no %v: %v; %v", want, err, p.cmd.Wait())
				}
			}
		}
		until(json.Delim('['))
		n := 0
		for ; d.More(); n++ {
			var c struct{ Key row }
			if err := d.Decode(&c); err != nil || c.Key.ID != n+1 {
				s.Fatalf("change %d is row %d: %v", n+1, c.Key.ID, err)
			}
		}
		until("bookmark")
		s.Must(p.cmd.Process.Signal(syscall.SIGINT))
		p.finish(s.T)

		state := p.cmd.ProcessState
		peak, limit := state.SysUsage().(*syscall.Rusage).Maxrss, int64(300<<20)
		if runtime.GOOS != "darwin" {
			peak <<= 10
		}
		if underRace() {
			limit *= 5
		}
		s.Logf("%d MB at most, and %v of CPU", peak>>20, (state.UserTime() + state.SystemTime()).Round(time.Millisecond))
		if n != rows || peak > limit {
			s.Errorf("%d rows took %d MB", n, peak>>20)
		}
	})
}

func underRace() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
