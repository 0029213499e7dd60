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
)

// Plugins returns the connectors, then the transforms, the processors and the converters.
func Plugins() []connect.Plugin {
	return slices.Concat([]connect.Plugin{postgres.Connector()}, mysql.Connectors(), transforms.All(), processors.All(), converters.All())
}
