package wal

import "time"

// The server sends each message with a system call of its own. A reader that
// takes them as they come wakes once for each, and on both sides the kernel
// then costs several times what the decoding does.
const (
	// A read of this size came after a pause from a server that is working off a
	// backlog. It is more than ten thousand small transactions a second bring.
	busyRead = 4 << 10
	// After a read of this size, more is probably waiting.
	fullRead = 128 << 10

	quietPause = time.Millisecond
	busyPause  = 2 * time.Millisecond
	// longestHold is how long a busy stream may keep a batch open.
	longestHold = 20 * time.Millisecond
)

// A Step is what a reader does when it has drained the stream.
type Step struct {
	// Send says to send the open batch.
	Send bool
	// Pause is how long to sleep before waiting for more.
	Pause time.Duration
}

// Pace decides the step from the size of the last read and the time for which
// the open batch has held a record. A trickle is sent at once, and a flood in
// full batches.
func Pace(lastRead int, held time.Duration) Step {
	switch {
	case lastRead == 0:
		return Step{Send: true}
	case lastRead < busyRead:
		return Step{Send: true, Pause: quietPause}
	case lastRead < fullRead:
		return Step{Send: held >= longestHold, Pause: busyPause}
	}
	return Step{Send: held >= longestHold}
}
