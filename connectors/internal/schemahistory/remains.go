package schemahistory

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
)

// Remains lists the topic, if the settings name one. A purge leaves it, since
// nothing shows whether a Debezium elsewhere needs it.
func Remains(cfg connect.Config, others []connect.Config) []connect.Remnant {
	topic := TopicName.Get(cfg)
	if topic == "" {
		return nil
	}
	note := "it never expires; delete it once no connector of any cluster names it"
	if slices.ContainsFunc(others, func(other connect.Config) bool { return TopicName.Get(other) == topic }) {
		note = "another connector names it too"
	}
	return []connect.Remnant{{Name: "history topic " + topic, Note: note, InKafka: true}}
}
