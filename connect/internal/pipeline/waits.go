package pipeline

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// patience is how long Kafka may be silent before the status says so.
const patience = 3 * time.Second

// What a task can wait for, the most telling first.
const (
	onKafka = iota
	onOffsets
	onConverter
	onSource
)

// waits merges the reasons to wait into the one that the status shows.
type waits struct {
	tell func(error)

	mu      sync.Mutex
	reasons [onSource + 1]error
	told    string
}

func (w *waits) set(on int, reason error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reasons[on] = reason
	text := ""
	for _, reason = range w.reasons {
		if reason != nil {
			text = reason.Error()
			break
		}
	}
	if text != w.told && w.tell != nil {
		w.told = text
		w.tell(reason)
	}
}

// patiently calls f. If that takes long, the status says why for as long.
func (p *Pipeline) patiently(ctx context.Context, on int, why func(context.Context) error, f func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	explained := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(explained)
		if reason := why(ctx); ctx.Err() == nil {
			p.waits.set(on, reason)
		}
	})
	defer func() {
		if cancel(); !timer.Stop() {
			<-explained
			p.waits.set(on, nil)
		}
	}()
	return f()
}

// silent is the reason for a wait that only the brokers can end.
func silent(about string) func(context.Context) error {
	return func(context.Context) error {
		return fmt.Errorf("no broker answers %s; check that the brokers are up", about)
	}
}
