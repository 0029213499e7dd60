// Package processors has the processors that are built in: row, audit and
// audit-row. Their layouts follow those of IBM's CDC engine for Kafka.
//
// This package is not for users, and may change in any release.
package processors

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// All returns them.
func All() []connect.Plugin {
	return []connect.Plugin{
		builtin{"row", new(connect.Settings), startRow},
		builtin{"audit", auditSettings, startAudit},
		auditRow{builtin{"audit-row", auditRowSettings, startAuditRow}},
	}
}

// errNoImages is fatal, because errors.tolerance would skip all that the connector has.
var errNoImages error = &connect.FatalError{Err: errors.New("the connector's events have no row images")}

// A step adds the records of an operation on a table to out.
type step func(op *connect.Operation, out *output) error

type builtin struct {
	name     string
	settings *connect.Settings
	start    func(connect.Config, *slog.Logger) step
}

func (b builtin) Info() connect.Info {
	return connect.Info{Class: b.name, Version: "1", Settings: b.settings}
}

func (b builtin) Start(_ context.Context, cfg connect.Config, log *slog.Logger) (connect.Session, error) {
	step, out := b.start(cfg, log), new(output)
	return connect.SessionFunc(func(op *connect.Operation) ([]connect.Record, error) {
		if op.Kind == connect.OpMessage {
			return op.Default, nil
		}
		out.arena.Reset()
		out.records = out.records[:0]
		err := step(op, out)
		return out.records, err
	}), nil
}

// An output holds the records of one operation, and is used again for the next.
type output struct {
	arena   envelope.Arena
	records []connect.Record
}

func (o *output) add(topic string, key, value connect.Data) {
	o.records = append(o.records, connect.Record{Topic: topic, Key: key, Value: value})
}

// plans remembers what was compiled for each schema of a row. A truncation has a
// null row, but with its schema.
type plans[T any] map[*envelope.Schema]T

func (p plans[T]) of(op *connect.Operation, compile func(row *envelope.Schema) (T, error)) (plan T, err error) {
	const most = 1 << 14
	row := op.After.Schema
	plan, ok := p[row]
	switch {
	case ok:
		return plan, nil
	case row == nil:
		return plan, errNoImages
	case len(p) >= most:
		clear(p)
	}
	if plan, err = compile(row); err == nil {
		p[row] = plan
	}
	return plan, err
}
