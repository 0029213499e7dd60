package processors

import (
	"log/slog"

	"github.com/spoorcdc/spoor/connect"
)

func startRow(_ connect.Config, log *slog.Logger) step {
	return func(op *connect.Operation, out *output) error {
		if op.Kind == connect.OpTruncate {
			log.Warn("A table was truncated, which no row can tell, so its topic keeps the old rows", "table", op.Table, "topic", op.Topic)
			return nil
		}
		if op.After.Schema == nil { // every operation would pass for a delete
			return errNoImages
		}
		if !op.OldKey.IsNull() {
			out.add(op.Topic, op.OldKey, connect.Data{})
		}
		out.add(op.Topic, op.Key, op.After) // null after a delete
		return nil
	}
}
