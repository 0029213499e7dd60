package contain

import "errors"

// A Fault says that a plugin is broken, and not that a record is bad. So no
// setting lets the record be skipped.
type Fault struct{ Err error }

func (f *Fault) Error() string { return f.Err.Error() }

// IsFault reports whether err is a [Fault] or a [PanicError].
func IsFault(err error) bool {
	_, faulted := errors.AsType[*Fault](err)
	_, panicked := errors.AsType[*PanicError](err)
	return faulted || panicked
}
