package testbed

import (
	"fmt"
	"os"
	"strings"
)

// memoryLimit is what a worker must stay under, whatever it is given.
const memoryLimit = 200e6

// StayedSmall logs the [PeakMemory] of a running process, and fails the test if that is over 200 MB.
func (p *Process) StayedSmall(t T) {
	t.Helper()
	peak := PeakMemory(t, p.PID())
	if t.Logf("peak memory: %.0f MB", peak/1e6); peak > memoryLimit {
		t.Errorf("that is more than %.0f MB", memoryLimit/1e6)
	}
}

// PeakMemory returns the most bytes that a running process has had resident. It reads
// /proc, since the peak in a child's resource usage starts at its parent's.
func PeakMemory(t T, pid int) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err, "read the status of a process")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(t, err, "read the peak memory of a process, which may have exited")
	return kibibytes * 1024
}
