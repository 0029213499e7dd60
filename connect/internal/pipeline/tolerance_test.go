package pipeline

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spoorcdc/spoor/connect"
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
