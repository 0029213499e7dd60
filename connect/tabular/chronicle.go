package tabular

import (
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// A Chronicler is a [connect.Connector] whose source has DDL.
type Chronicler interface {
	// Chronicle says where the best account of it is. It does no I/O. Its error says why
	// the settings keep none, and the cure.
	Chronicle(cfg connect.Config) (Chronicle, error)
}

// A Chronicle is a topic that has DDL in its partition 0.
type Chronicle struct {
	Topic string
	// Client has the properties of a consumer for it. If it is nil, the topic is among the
	// connector's others, and was written by its converter.
	Client map[string]string
	// Parse takes a value in JSON without a schema. It gives nothing for one that is of no interest.
	Parse func(value []byte) ([]DDL, error)
}

// DDL is one change of a definition.
type DDL struct {
	Time time.Time `json:"time"`
	// Type is create, alter, drop, rename, truncate or other.
	Type  string `json:"type"`
	Table string `json:"table"`
	// Snapshot is set if the table was only found or announced so.
	Snapshot bool `json:"snapshot"`
	// Changes are sentences.
	Changes    []string `json:"changes"`
	Statements []string `json:"statements"`
}
