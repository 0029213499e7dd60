package mysql

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
)

var _ tabular.Chronicler = forMySQL

// Chronicle says where the history of DDL is.
func (*connector) Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	return schemahistory.Chronicle(cfg, includeSchemaChanges)
}
