package capture

import (
	"fmt"
	"maps"

	"github.com/spoorcdc/spoor/offsets"
)

// An OffsetReader reads the keys of an offset that a user may have written. A
// missing key gives the zero value, and one of the wrong type also sets Err.
type OffsetReader struct {
	Offset offsets.Offset
	Err    error
}

func field[T any](r *OffsetReader, key string) T {
	v, ok := r.Offset[key].(T)
	if !ok && r.Offset[key] != nil {
		r.Err = fmt.Errorf("the offset's %q is %#v, where a value of type %T belongs", key, r.Offset[key], v)
	}
	return v
}

// Text reads a string.
func (r *OffsetReader) Text(key string) string { return field[string](r, key) }

// Flag reads a boolean.
func (r *OffsetReader) Flag(key string) bool { return field[bool](r, key) }

// Number reads a whole number.
func (r *OffsetReader) Number(key string) int64 { return field[int64](r, key) }

// Count reads one that is not negative.
func (r *OffsetReader) Count(key string) int64 {
	n := r.Number(key)
	if n < 0 {
		r.Err = fmt.Errorf("the offset's %q is %d, and cannot be negative", key, n)
	}
	return n
}

// CheckOffsets refuses the entries of another partition than the connector's, and
// passes the others to check, unless they delete the offset.
func CheckOffsets(entries []offsets.Entry, partition offsets.Partition, check func(offsets.Offset) error) error {
	for _, e := range entries {
		if e.Offset == nil {
			continue
		}
		if !maps.Equal(e.Partition, partition) {
			return fmt.Errorf(`the connector would never read this offset; its partition is {"server":%q}`, partition["server"])
		}
		if err := check(e.Offset); err != nil {
			return err
		}
	}
	return nil
}
