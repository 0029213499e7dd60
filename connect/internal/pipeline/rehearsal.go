package pipeline

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// Rehearse returns one step that does what a task's transforms do, and logs nothing.
func Rehearse(transforms []Transform) connect.Step {
	stages := make([]stage, len(transforms))
	for i, t := range transforms {
		stages[i].Transform = t
	}
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		for i := range stages {
			keep, err := stages[i].apply(rec, arena)
			if _, notice := errors.AsType[*connect.Notice](err); err != nil && !notice {
				return false, fmt.Errorf("transform %s: %w", stages[i].Name, err)
			}
			if !keep {
				return false, nil
			}
		}
		return true, nil
	}
}
