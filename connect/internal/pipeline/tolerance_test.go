package pipeline

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

func TestOnlyAPassingFaultIsRetriedAndOnlyWithinTheTimeout(t *testing.T) {
	passing, lasting := &connect.TransientError{Err: errors.New("away")}, errors.New("unfit")
	const heals = time.Minute
	for _, c := range []struct {
		timeout     string
		fault, want error
		least, most time.Duration
	}{
		{"0", passing, passing, 0, 0},
		{"5000", passing, passing, 5 * time.Second, 6 * time.Second},
		{"-1", passing, nil, heals, heals + time.Second},
		{"-1", lasting, lasting, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) { // on a simulated clock
			policy := newErrorPolicy(New(Options{Config: configOf("errors.retry.timeout="+c.timeout, "errors.retry.delay.max.ms=1000")}))
			began := time.Now()
			_, err := policy.retry(t.Context(), c.fault, func() (*encoding, error) {
				if time.Since(began) < heals {
					return nil, c.fault
				}
				return &encoding{}, nil
			})
			if took := time.Since(began); !errors.Is(err, c.want) || took < c.least || took > c.most {
				t.Errorf("timeout %s, fault %q: got %v after %v, want %v after %v to %v", c.timeout, c.fault, err, took, c.want, c.least, c.most)
			}
		})
	}
}

func TestEveryTryIsCountedAndAPassingFaultIsNeverSkipped(t *testing.T) {
	for fault, want := range map[error][4]int64{
		&connect.TransientError{Err: errors.New("away")}: {3, 2, 1, 0},
		errors.New("unfit"): {1, 0, 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := New(Options{Log: slog.New(slog.DiscardHandler), Config: configOf("errors.tolerance=all", "errors.retry.timeout=2", "errors.retry.delay.max.ms=1")})
			policy, f := newErrorPolicy(p), newFlight(parcel{Batch: &connect.Batch{Records: []envelope.Record{textRecord(shapeOf("t"), "k", "v")}}})
			_, err := policy.retry(t.Context(), fault, func() (*encoding, error) { return nil, fault })
			err = policy.judge(t.Context(), f, 0, nil, err)
			c := &p.counts
			got := [4]int64{c.failures.Load(), c.retries.Load(), c.errors.Load(), c.skipped.Load()}
			if got != want || (err == nil) != (want[3] == 1) || c.lastError.Load() != time.Now().UnixMilli() {
				t.Errorf("%v: got %v and %v, want %v failures, retries, errors and skips", fault, err, got, want)
			}
		})
	}
}
