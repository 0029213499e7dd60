package capture

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// probeEvery spares the server when several scrape, and probeAgain spares an
	// account that it would lock after some failed logins.
	probeEvery, probeAgain = 5 * time.Second, time.Minute
	probeTimeout           = 10 * time.Second
)

// A Probe asks the server how many bytes of its log the connector still needs, or
// gives -1 for no answer. It uses a connection of its own, since it also runs while
// the task is held up, and after it has failed.
type Probe func(ctx context.Context) (bytes int64, err error)

// ProbeLog has scrapes call probe, until the next attempt starts. Call it once the
// login has worked.
func (m *Metrics) ProbeLog(probe Probe, log *slog.Logger) { m.log.setProbe(probe, log) }

type retainedLog struct {
	mu      sync.Mutex
	probe   Probe
	log     *slog.Logger
	running chan struct{} // closed when the probe under way ends
	next    time.Time
	failed  bool
	known   bool
	bytes   int64
}

func (r *retainedLog) setProbe(probe Probe, log *slog.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.probe, r.log, r.next = probe, log, time.Time{}
}

// measure gives the previous answer if the server takes longer than ctx allows.
func (r *retainedLog) measure(ctx context.Context, now time.Time) (bytes int64, known bool) {
	r.mu.Lock()
	if r.probe == nil {
		r.known = false
	} else if r.running == nil && !now.Before(r.next) {
		r.running = make(chan struct{})
		go r.ask(r.probe, r.log)
	}
	running := r.running
	r.mu.Unlock()
	if running != nil {
		select {
		case <-running:
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes, r.known
}

func (r *retainedLog) ask(probe Probe, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	bytes, err := probe(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next = time.Now().Add(probeEvery); err != nil {
		if r.next = time.Now().Add(probeAgain); !r.failed {
			log.Warn("The retained log cannot be measured, so /metrics lacks it", "error", err)
		}
	}
	r.bytes, r.known, r.failed = bytes, err == nil && bytes >= 0, err != nil
	close(r.running)
	r.running = nil
}
