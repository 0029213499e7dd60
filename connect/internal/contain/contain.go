// Package contain keeps a plugin that panics or hangs from harming its caller.
package contain

import (
	"context"
	"fmt"
	"runtime/debug"
)

// A PanicError is a panic that was recovered.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n%s", e.Value, e.Stack) }

// Panics calls f, and returns its panic as a [PanicError].
func Panics(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &PanicError{v, debug.Stack()}
		}
	}()
	return f()
}

// Call is [Panics] that also returns when ctx is done. f is then left behind,
// so it must share nothing with the caller but its result.
func Call[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var (
		result, zero T
		done         = make(chan error, 1)
	)
	go func() {
		done <- Panics(func() (err error) {
			result, err = f()
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
