package postgres

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

var _ tabular.Chronicler = connector{}

// Chronicle says where the history of DDL is.
func (connector) Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	return capture.Chronicle(cfg)
}
