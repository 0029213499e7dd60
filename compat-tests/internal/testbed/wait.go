package testbed

import (
	"context"
	"time"
)

// Patience is how long any one wait may take. It is generous because it is only
// ever used up by a test that fails.
const Patience = 2 * time.Minute

// Eventually calls check until it returns nil, and fails the test with the last
// error if that takes longer than [Patience].
func Eventually(t T, check func() error) {
	t.Helper()
	EventuallyWithin(t, Patience, check)
}

// EventuallyWithin is [Eventually] with a limit of the caller's.
func EventuallyWithin(t T, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", limit, err)
		}
		time.Sleep(pause)
	}
}

func patiently() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

func do(t T, action func(context.Context) error) {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	if err := action(ctx); err != nil {
		t.Fatalf("%v", err)
	}
}
