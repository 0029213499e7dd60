package apache

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// A part is the half of a record that a transform works on.
type part bool

const (
	key   part = true
	value part = false
)

func (p part) String() string {
	if p == key {
		return "key"
	}
	return "value"
}

func (p part) schema(s *envelope.Shape) *envelope.Schema {
	if p == key {
		return s.Key
	}
	return s.Value
}

func (p part) of(rec *envelope.Record) *envelope.Value {
	if p == key {
		return &rec.Key
	}
	return &rec.Value
}

func (p part) with(s *envelope.Shape, schema *envelope.Schema) *envelope.Shape {
	changed := *s
	if p == key {
		changed.Key = schema
	} else {
		changed.Value = schema
	}
	return envelope.NewShape(changed)
}

// structIn returns the part's schema, which must be a struct.
func (p part) structIn(in *envelope.Shape) (*envelope.Schema, error) {
	switch s := p.schema(in); {
	case s == nil:
		return nil, p.errNull()
	case s.Type != envelope.TypeStruct:
		return nil, fmt.Errorf("the %s is a %s, and must be a struct; wrap it with HoistField, or use a predicate to leave its topic out", p, s.Type)
	default:
		return s, nil
	}
}

func (p part) errNull() error {
	if p == key {
		return errors.New("the record has no key; use a predicate to leave its topic out")
	}
	return errors.New("the value is null; give the transform the predicate RecordIsTombstone, negated")
}

// rewrite returns the step that converts the part, and gives it a new schema.
// A null stays null, under the new schema.
func (p part) rewrite(in *envelope.Shape, schema *envelope.Schema, convert edit.Conversion) connect.Step {
	out := p.with(in, schema)
	return func(rec *envelope.Record, arena *envelope.Arena) (_ bool, err error) {
		rec.Shape = out
		if v := p.of(rec); !v.IsNull() {
			*v, err = convert(*v, arena)
		}
		return true, err
	}
}

// sparingNull leaves a record whose part is null as it is, schema and all,
// even if plan fails for that schema.
func (p part) sparingNull(plan connect.StepPlanner) connect.StepPlanner {
	return func(in *envelope.Shape) (connect.Step, error) {
		if p.schema(in) == nil {
			return nil, nil
		}
		step, err := plan(in)
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			if p.of(rec).IsNull() {
				return true, nil
			}
			if err != nil {
				return false, err
			}
			return step(rec, arena)
		}, nil
	}
}

// refusingNull fails a record whose part is null.
func (p part) refusingNull(step connect.Step) connect.Step {
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		if p.of(rec).IsNull() {
			return false, p.errNull()
		}
		return step(rec, arena)
	}
}

// keepingOptional returns the struct that Cast and TimestampConverter make: it
// allows null if s does, and has the default of s, converted.
func keepingOptional(s *envelope.Schema, fields []envelope.Field, convert edit.Conversion) (*envelope.Schema, error) {
	changed := *s
	changed.Fields = fields
	return withConvertedDefault(changed, convert)
}

func withConvertedDefault(s envelope.Schema, convert edit.Conversion) (_ *envelope.Schema, err error) {
	if !s.Default.IsNull() {
		if s.Default, err = convert(s.Default, new(envelope.Arena)); err != nil {
			return nil, fmt.Errorf("its default: %w", err)
		}
	}
	return s.Intern(), nil
}
