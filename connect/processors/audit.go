package processors

import (
	"log/slog"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

func startAudit(cfg connect.Config, _ *slog.Logger) step {
	j, schemas := journalFields.Get(cfg), plans[*envelope.Schema]{}
	compile := func(row *envelope.Schema) (*envelope.Schema, error) { return j.after(row.Name, nullableColumns(row)) }
	return func(op *connect.Operation, out *output) error {
		schema, err := schemas.of(op, compile)
		if err != nil {
			return err
		}
		add := func(entry string, image connect.Data) {
			slots := out.arena.Values(len(schema.Fields))
			copyImage(slots, image)
			j.fill(slots[len(slots)-len(j):], entry, op, &out.arena)
			out.add(op.Topic, op.Key, connect.Data{Schema: schema, Value: envelope.List(slots)})
		}
		if op.Kind == connect.OpUpdate && !op.Before.IsNull() {
			add("UB", op.Before)
		}
		if op.Kind == connect.OpDelete {
			add(entryOf(op.Kind), op.Before)
		} else {
			add(entryOf(op.Kind), op.After)
		}
		return nil
	}
}
