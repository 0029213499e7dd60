package testbed

import (
	"fmt"
	"os"
	"strings"
)

// memoryLimit is what a worker must stay under, whatever it is given.
const memoryLimit = 200e6

// StayedSmall logs the peak resident memory of a running process, and fails the
// test if that is over 200 MB. It reads /proc, since the peak in a child's resource
// usage starts at its parent's.
func (p *Process) StayedSmall(t T) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	must(t, err, "read the status of "+p.name)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(t, err, "read the peak memory of "+p.name)
	peak := kibibytes * 1024
	if t.Logf("peak memory: %.0f MB", peak/1e6); peak > memoryLimit {
		t.Errorf("that is more than %.0f MB", memoryLimit/1e6)
	}
}
