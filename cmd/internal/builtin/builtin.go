// Package builtin lists the plugins that every spoor has.
package builtin

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/processors"
	"github.com/spoorcdc/spoor/connect/transforms"
	"github.com/spoorcdc/spoor/connectors/mysql"
	"github.com/spoorcdc/spoor/connectors/postgres"
	"github.com/spoorcdc/spoor/connectors/replicator"
	"github.com/spoorcdc/spoor/connectors/sqlserver"
)

// Plugins returns the connectors, then the transforms, the processors and the converters.
func Plugins() []connect.Plugin {
	return slices.Concat([]connect.Plugin{postgres.Connector()}, mysql.Connectors(), []connect.Plugin{sqlserver.Connector(), replicator.Connector()},
		transforms.All(), processors.All(), converters.All())
}
