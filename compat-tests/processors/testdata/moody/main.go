// Moody is a spoor with a processor that does what a row's region says.
package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spoorcdc/spoor/cmd"
	"github.com/spoorcdc/spoor/connect"
)

func main() { cmd.Main(&moody{}) }

type moody struct {
	log    *slog.Logger
	waited bool
}

func (*moody) Info() connect.Info { return connect.Info{Class: "test.Moody"} }

func (*moody) Start(_ context.Context, _ connect.Config, log *slog.Logger) (connect.Session, error) {
	log.Info("Moody starts")
	return &moody{log: log}, nil
}

func (m *moody) Process(op *connect.Operation) ([]connect.Record, error) {
	switch op.After.Field("region").Text() {
	case "panic":
		panic("a bad mood")
	case "error":
		return op.Default, errors.New("not this row")
	case "nothing":
		return nil, nil
	case "later":
		if !m.waited {
			m.waited, op.Default[0].Topic = true, "spoilt"
			return nil, &connect.TransientError{Err: errors.New("not now")}
		}
	}
	return op.Default, nil
}

func (m *moody) Close() error {
	m.log.Info("Moody ends")
	return nil
}
