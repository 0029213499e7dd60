package intake

import "time"

// The server sends each message with a system call of its own. A reader that
// takes them as they come wakes once for each, and on both sides the kernel
// then costs several times what the decoding does.
const (
	// floodRate, in bytes a millisecond, is that of a server that is working off a
	// backlog. It is more than ten thousand small transactions a second bring.
	floodRate = 4 << 10
	// backlogSign is the least size of a packet that the server has filled from its queue.
	backlogSign = localWindow / 2

	shortestPause = time.Millisecond
	longestPause  = 16 * time.Millisecond
	// longestHold is how long a flood may keep a batch open.
	longestHold = 20 * time.Millisecond
)

const (
	// IdleTick is how often a reader with nothing to read looks at the clock.
	IdleTick = 100 * time.Millisecond
	// IdleOffsets is how often an offset is sent that no record needs.
	IdleOffsets = time.Second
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
	draught  int           // and since the reader last slept

	// LastRead is the size of the reader's last read, for [Pacer.Rest].
	LastRead  int
	heldSince time.Time // when the open batch was first seen with a record
	lastSent  time.Time
}

// Rest decides for a reader that has handled all that has arrived. holding says that
// its batch has records, and moved that its position is not the one sent last. After
// the step, the reader waits for more, up to limit.
func (p *Pacer) Rest(now time.Time, holding, moved bool) (step Step, limit time.Duration) {
	if !holding || p.heldSince.IsZero() {
		p.heldSince = now
	}
	step = p.Step(p.LastRead, now.Sub(p.heldSince))
	if step.Send = holding && step.Send || moved && !holding && now.Sub(p.lastSent) >= IdleOffsets; holding && !step.Send {
		return step, time.Millisecond
	}
	return step, IdleTick
}

// Sent is told of each batch that is sent.
func (p *Pacer) Sent(now time.Time) { p.heldSince, p.lastSent = time.Time{}, now }

// Step decides from the size of the last read, and the time for which the open
// batch has held a record.
func (p *Pacer) Step(lastRead int, held time.Duration) Step {
	p.gathered, p.draught = p.gathered+lastRead, p.draught+lastRead
	if lastRead >= socketBuffer { // more is waiting
		return Step{Send: held >= longestHold}
	}
	pause, draught := max(p.pause, shortestPause), p.draught
	p.draught = 0
	switch {
	case draught >= backlogSign:
		// What waits behind a shut window need not come as soon as that opens. With a long
		// pause each time, the server's backlog would drain one window at a time.
		return Step{Send: held >= longestHold, Pause: shortestPause}
	case lastRead == 0:
		p.pause, p.gathered = 0, 0
	case p.gathered < floodRate*int(pause.Milliseconds()):
		p.pause, p.gathered = shortestPause, 0
	default:
		p.pause, p.gathered = min(2*pause, longestPause), 0
	}
	return Step{Send: p.pause <= shortestPause || held >= longestHold, Pause: p.pause}
}
