package intake

import "time"

// The server sends each message with a system call of its own. A reader that
// takes them as they come wakes once for each, and on both sides the kernel
// then costs several times what the decoding does.
const (
	// floodRate, in bytes a millisecond, is that of a server that is working off a
	// backlog. It is more than ten thousand small transactions a second bring.
	floodRate = 4 << 10

	shortestPause = time.Millisecond
	longestPause  = 16 * time.Millisecond
	// longestHold is how long a flood may keep a batch open.
	longestHold = 20 * time.Millisecond
)

// A Step is what a reader does when it has drained the stream.
type Step struct {
	// Send says to send the open batch.
	Send bool
	// Pause is how long to let messages gather before waiting for more.
	Pause time.Duration
}

// A Pacer sends a trickle at once, and takes a flood in ever larger draughts.
type Pacer struct {
	pause    time.Duration // the latest
	gathered int           // bytes since then
}

// Step decides from the size of the last read, and the time for which the open
// batch has held a record.
func (p *Pacer) Step(lastRead int, held time.Duration) Step {
	p.gathered += lastRead
	pause := max(p.pause, shortestPause)
	switch {
	case lastRead >= socketBuffer: // more is waiting
		return Step{Send: held >= longestHold}
	case lastRead == 0:
		*p = Pacer{}
	case p.gathered < floodRate*int(pause.Milliseconds()):
		*p = Pacer{pause: shortestPause}
	default:
		*p = Pacer{pause: min(2*pause, longestPause)}
	}
	return Step{Send: p.pause <= shortestPause || held >= longestHold, Pause: p.pause}
}
