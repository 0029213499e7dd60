package capture

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// probeEvery spares the server when several scrape. It doubles with each failure in a
	// row, some times over, to spare an account that failed logins would lock.
	probeEvery, probeDoublings = 5 * time.Second, 7
	probeTimeout               = 10 * time.Second
)

// A Probe asks the server how many bytes of its log the connector still needs, or
// gives -1 for no answer. It uses a connection of its own, since it also runs while
// the task is held up, and after it has failed.
type Probe func(ctx context.Context) (bytes int64, err error)

// ProbeLog has scrapes call probe from now on. Call it once the login has worked.
func (m *Metrics) ProbeLog(probe Probe, log *slog.Logger) { m.log.setProbe(probe, log) }

type retainedLog struct {
	mu       sync.Mutex
	probe    Probe
	log      *slog.Logger
	running  chan struct{} // closed when the probe under way ends
	next     time.Time
	failures int // in a row
	known    bool
	bytes    int64
}

func (r *retainedLog) setProbe(probe Probe, log *slog.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.probe, r.log, r.next = probe, log, time.Time{}
}

// measure gives the previous answer if the server takes longer than ctx allows.
func (r *retainedLog) measure(ctx context.Context, now time.Time) (bytes int64, known bool) {
	r.mu.Lock()
	if r.probe != nil && r.running == nil && !now.Before(r.next) {
		r.running = make(chan struct{})
		go r.ask(r.probe, r.log, now)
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

func (r *retainedLog) ask(probe Probe, log *slog.Logger, began time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	bytes, err := probe(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.failures = 0
	} else if r.failures++; r.failures == 1 {
		log.Warn("The retained log cannot be measured, so /metrics lacks it", "error", err)
	}
	r.bytes, r.known, r.next = bytes, err == nil && bytes >= 0, began.Add(probeEvery<<min(r.failures, probeDoublings))
	close(r.running)
	r.running = nil
}
