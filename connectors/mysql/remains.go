package mysql

import (
	"context"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
)

var _ connect.Leaver = forMySQL

// Remains has nothing on the server, which keeps no binlog for a connector.
func (*connector) Remains(_ context.Context, cfg connect.Config, others []connect.Config) []connect.Remnant {
	return schemahistory.Remains(cfg, others)
}
