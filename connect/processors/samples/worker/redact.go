package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spoorcdc/spoor/connect"
)

var (
	settings = new(connect.Settings)
	columns  = settings.List("columns").Required().Doc("The columns that hold personal data.")
)

// redact writes each row flat, without its personal data, and a tombstone for each
// key that is gone.
type redact struct{}

func (redact) Info() connect.Info {
	return connect.Info{Class: "com.example.Redact", Version: "1.0", Settings: settings}
}

func (redact) Start(_ context.Context, cfg connect.Config, _ *slog.Logger) (connect.Session, error) {
	personal := columns.Get(cfg)
	return connect.SessionFunc(func(op *connect.Operation) (records []connect.Record, err error) {
		if op.Kind == connect.OpTruncate || op.Kind == connect.OpMessage {
			return nil, nil
		}
		if op.Key.Without(personal...).Schema != op.Key.Schema {
			return nil, fmt.Errorf("the key of %s holds personal data; name another in message.key.columns", op.Table)
		}
		if !op.OldKey.IsNull() {
			records = append(records, connect.Record{Topic: op.Topic, Key: op.OldKey})
		}
		// After a delete the image is null, which makes a tombstone.
		return append(records, connect.Record{Topic: op.Topic, Key: op.Key, Value: op.After.Without(personal...)}), nil
	}), nil
}
