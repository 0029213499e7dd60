package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// A process is the id of one whose use of resources Linux tells.
type process int

func (p process) path(file string) string { return fmt.Sprintf("/proc/%d/%s", p, file) }

func (p process) cpu(t testbed.T) time.Duration {
	const userTime, systemTime = 11, 12
	return time.Duration(numbersAfter(t, p.path("stat"), ")", userTime, systemTime)) * tick
}

func (p process) peak(t testbed.T) float64 { return testbed.PeakMemory(t, int(p)) / 1e6 }

// resetPeak makes the kernel forget the peak of earlier runs.
func (p process) resetPeak(t testbed.T) {
	must(t, os.WriteFile(p.path("clear_refs"), []byte("5"), 0), "reset the worker's peak memory")
}

func machineCPU(t testbed.T) time.Duration {
	const user, nice, system, interrupts, softInterrupts = 0, 1, 2, 5, 6
	return time.Duration(numbersAfter(t, "/proc/stat", "cpu ", user, nice, system, interrupts, softInterrupts)) * tick
}

// numbersAfter adds up the given words, counted from the last marker in a file.
func numbersAfter(t testbed.T, path, marker string, positions ...int) (sum int64) {
	text, err := os.ReadFile(path)
	must(t, err, "read the use of resources")
	at := strings.LastIndex(string(text), marker)
	if at < 0 {
		t.Fatalf("the process has exited: %s lacks %s", path, marker)
	}
	words := strings.Fields(string(text[at+len(marker):]))
	for _, i := range positions {
		n, err := strconv.ParseInt(words[i], 10, 64)
		must(t, err, "read "+path)
		sum += n
	}
	return sum
}
