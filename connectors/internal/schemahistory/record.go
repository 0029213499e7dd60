// Package schemahistory reads and writes Debezium's schema history topic, which
// Debezium needs to take a connector back, and from which one is taken over.
package schemahistory

import "github.com/spoorcdc/spoor/connectors/internal/capture"

// A Record is one of the topic. P is the connector's position, under the keys of
// Debezium's offsets, and O what spoor keeps beside Debezium's description.
type Record[P, O any] struct {
	Source struct {
		Server   string `json:"server"`
		Database string `json:"database,omitempty"`
	} `json:"source"`
	Position P     `json:"position"`
	Millis   int64 `json:"ts_ms"`
	capture.SchemaChange
	// Own is in the records that spoor has written. Debezium ignores it.
	Own *O `json:"spoor,omitempty"`
}
