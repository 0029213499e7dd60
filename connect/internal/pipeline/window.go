package pipeline

import (
	"math"
	"time"
)

// halfWindow is Kafka's metrics.sample.window.ms. Like Kafka, a window keeps the
// current span of that length and the one before.
const halfWindow = 30 * time.Second

// Recent sums up the values of the last 30 to 60 s. With none, Mean and Max are
// NaN, as in Connect.
type Recent struct{ Mean, Max, PerSecond float64 }

type window struct {
	began    time.Time // of now
	now, old tally
	hasOld   bool
}

type tally struct{ n, sum, most float64 }

func (w *window) advance(now time.Time) {
	switch spans := now.Sub(w.began) / halfWindow; {
	case spans == 1:
		w.began, w.now, w.old, w.hasOld = w.began.Add(halfWindow), tally{}, w.now, true
	case spans > 1:
		*w = window{began: w.began.Add(spans * halfWindow), hasOld: true}
	}
}

func (w *window) add(now time.Time, value float64) {
	w.advance(now)
	w.now = tally{w.now.n + 1, w.now.sum + value, max(w.now.most, value)}
}

func (w *window) at(now time.Time) Recent {
	w.advance(now)
	n, sum, elapsed := w.now.n+w.old.n, w.now.sum+w.old.sum, now.Sub(w.began)
	if n == 0 {
		return Recent{Mean: math.NaN(), Max: math.NaN()}
	}
	if w.hasOld {
		elapsed += halfWindow
	}
	return Recent{Mean: sum / n, Max: max(w.now.most, w.old.most), PerSecond: sum / max(elapsed, time.Second).Seconds()}
}
