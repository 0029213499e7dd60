package capture

import "errors"

// A BadChange cannot be made an event, however often it is read.
type BadChange struct{ Err error }

func (e BadChange) Error() string { return e.Err.Error() }
func (e BadChange) Unwrap() error { return e.Err }

// Tolerate returns nil for a [BadChange] that mode, a value such as those of
// [ProcessingFailures], allows to be left out.
func (e *Emitter) Tolerate(err error, mode string) error {
	if _, bad := errors.AsType[BadChange](err); !bad {
		return err
	}
	switch e.metrics.countBadChange(mode != "fail"); mode {
	case "fail":
		return err
	case "warn":
		e.log.Warn("A change is left out", "error", err)
	}
	return nil
}
