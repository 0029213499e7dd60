package pipeline

import (
	"slices"
	"sync"
	"time"
)

// lagLingers is how long the lag of the latest batch stands for the task's. A task
// that has had nothing to send for longer is level with its source.
const lagLingers = 2 * time.Second

// Flow tells how batches move through a pipeline.
type Flow struct {
	// Lag is how far Kafka is behind the source: the age of the oldest change that
	// waits, or the time for which the task has not been able to look.
	Lag time.Duration
	// LastProgress is when a batch was last acknowledged; zero if never.
	LastProgress time.Time
	// Ran and Paused are shares of the time since the pipeline was made. In the rest
	// it had failed.
	Ran, Paused float64

	// Reading is set during an attempt, and Connected if nothing holds that up.
	Reading, Connected bool
	// Active counts the records between the task and Kafka's acknowledgement.
	// Queued is what they take of QueueLimit bytes: all, while any budget holds the task up.
	Active, Queued, QueueLimit int64

	// Polled is the records of each batch, PollMillis the time that the task took
	// to fill it, and Backlog the active records once it was sent. Acknowledged is
	// the records that Kafka took of it.
	Polled, PollMillis, Backlog, Acknowledged Recent
	// CommitMillis is the time to store an offset.
	CommitMillis Recent
	// Commits counts the offsets that were stored, and FailedCommits the others.
	Commits, FailedCommits int64
}

// flow hears of each batch, never of a record.
type flow struct {
	mu             sync.Mutex
	started, ended time.Time
	known          Flow

	waiting []waitingBatch // oldest first
	blocked bool           // while the last of them waits for room
	lastLag time.Duration
	// levelAt is set while the task cannot look at its source. Kafka has all that
	// was committed before it.
	levelAt time.Time

	filling, committing, pausedSince time.Time
	paused                           time.Duration
	written                          int // of the oldest batch, so far

	polled, pollMillis, backlog, acknowledged, commitMillis window
}

type waitingBatch struct {
	sourceTime      time.Time
	records, charge int64
}

func (f *flow) start(now time.Time) {
	f.started, f.levelAt = now, now
	for _, w := range []*window{&f.polled, &f.pollMillis, &f.backlog, &f.acknowledged, &f.commitMillis} {
		w.began = now
	}
}

func (f *flow) end(now time.Time) {
	f.setPaused(now, false)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = now
}

func (f *flow) beginAttempt(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known.Reading, f.filling = true, now
}

// endAttempt is told whether the task has read all that it ever will.
func (f *flow) endAttempt(now time.Time, finished bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.levelAt = now.Add(-f.lag(now)); finished {
		f.levelAt = time.Time{}
	}
	if !f.committing.IsZero() {
		f.known.FailedCommits++
	}
	f.known.Reading, f.known.Connected, f.known.Active = false, false, 0
	f.waiting, f.blocked, f.written, f.committing = f.waiting[:0], false, 0, time.Time{}
}

func (f *flow) setConnected(now time.Time, connected bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known.Connected = connected; connected {
		f.levelAt = time.Time{}
	} else if f.levelAt.IsZero() {
		f.levelAt = now.Add(-f.lag(now))
	}
}

func (f *flow) setPaused(now time.Time, paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.pausedSince.IsZero() {
		f.paused, f.pausedSince = f.paused+now.Sub(f.pausedSince), time.Time{}
	}
	if paused && f.ended.IsZero() {
		f.pausedSince = now
	}
}

// offer comes before a batch waits for a pause to end or for room, and accept after.
func (f *flow) offer(now time.Time, b waitingBatch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = append(f.waiting, b)
	if f.known.Active += b.records; b.records > 0 {
		f.polled.add(now, float64(b.records))
		f.pollMillis.add(now, millis(now.Sub(f.filling)))
		f.backlog.add(now, float64(f.known.Active))
	}
}

func (f *flow) block() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blocked = true
}

func (f *flow) accept(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.filling, f.blocked = now, false
}

// land takes records that Kafka has of the oldest batch, perhaps its last.
func (f *flow) land(now time.Time, written int, last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.written += written; !last || len(f.waiting) == 0 {
		return
	}
	b := f.waiting[0]
	f.waiting = slices.Delete(f.waiting, 0, 1)
	if b.records > 0 {
		f.acknowledged.add(now, float64(f.written))
	}
	f.known.Active -= b.records
	f.known.LastProgress, f.lastLag, f.written = now, age(now, b.sourceTime), 0
}

func (f *flow) beginCommit(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.committing = now
}

func (f *flow) endCommit(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.committing.IsZero() {
		f.commitMillis.add(now, millis(now.Sub(f.committing)))
		f.known.Commits++
	}
	f.committing = time.Time{}
}

func (f *flow) lag(now time.Time) time.Duration {
	lag := age(now, f.levelAt)
	if now.Sub(f.known.LastProgress) < lagLingers {
		lag = max(lag, f.lastLag)
	}
	for _, b := range f.waiting {
		lag = max(lag, age(now, b.sourceTime))
	}
	return lag
}

func (f *flow) at(now time.Time) Flow {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.known
	s.Lag, s.QueueLimit = f.lag(now), batchBudget
	life, paused := max(now.Sub(f.started), 1), f.paused+age(now, f.pausedSince)
	s.Ran, s.Paused = float64(max(life-paused-age(now, f.ended), 0))/float64(life), float64(paused)/float64(life)
	for _, b := range f.waiting {
		s.Queued = min(s.Queued+b.charge, batchBudget)
	}
	if f.blocked {
		s.Queued = batchBudget
	}
	s.Polled, s.PollMillis, s.Backlog = f.polled.at(now), f.pollMillis.at(now), f.backlog.at(now)
	s.Acknowledged, s.CommitMillis = f.acknowledged.at(now), f.commitMillis.at(now)
	return s
}

// age is 0 for no time, and for one from a source whose clock is ahead.
func age(now, t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(now.Sub(t), 0)
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
