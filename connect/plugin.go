package connect

import (
	"context"
	"log/slog"

	"github.com/spoorcdc/spoor/envelope"
)

// A Plugin is something that a configuration names by class. It is a
// [Connector], a [Transform], a [Predicate], a [Processor], or a [Converter] or
// [HeaderConverter] or both.
type Plugin interface {
	Info() Info
}

// Info describes a plugin.
type Info struct {
	// Class is the full name of the Java class that the plugin stands in for,
	// or a name in that style.
	Class    string
	Version  string
	Settings *Settings
}

// A Transform maps each record to at most one.
type Transform interface {
	Plugin
	NewTransform(cfg Config) (StepPlanner, error)
}

// A StepPlanner compiles a transform for the records of one shape. A nil Step
// leaves them as they are. A planner and its steps serve one goroutine.
type StepPlanner func(in *envelope.Shape) (Step, error)

// A Step changes a record, or drops it by returning false. It may set any
// field of rec, but changes nothing that they point to: new lists and bytes
// come from the arena, and new shapes from the plan.
type Step func(rec *envelope.Record, arena *envelope.Arena) (keep bool, err error)

// A Notice that a [Step] returns in place of an error goes to the task's log.
// The step counts as having succeeded.
type Notice struct {
	Level   slog.Level
	Message string
}

func (n *Notice) Error() string { return n.Message }

// A Predicate decides which records a transform applies to.
type Predicate interface {
	Plugin
	NewPredicate(cfg Config) (TestPlanner, error)
}

// A TestPlanner compiles a predicate for the records of one shape.
type TestPlanner func(in *envelope.Shape) (func(rec *envelope.Record) bool, error)

// A Role tells a converter which part of the records it serialises.
type Role uint8

// The roles.
const (
	RoleKey Role = iota
	RoleValue
)

// A Converter serialises keys or values.
type Converter interface {
	Plugin
	NewConverter(cfg Config, role Role) (EncoderPlanner, error)
}

// A HeaderConverter serialises the values of headers.
type HeaderConverter interface {
	Plugin
	NewHeaderConverter(cfg Config) (EncoderPlanner, error)
}

// An EncoderPlanner compiles a converter for the values of one schema on one
// topic. A nil schema stands for a missing key or a tombstone, whose value is
// null. A planner may ask a server, and returns a [TransientError] if that is away.
// It serves one goroutine, but several may call one of its encoders at once.
type EncoderPlanner func(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error)
