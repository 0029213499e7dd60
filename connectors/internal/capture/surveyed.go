package capture

import (
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Additions lists the keys of cfg that shape topics, and that Debezium does not have.
func Additions(cfg connect.Config) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(cfg.Raw())) {
		if strings.HasPrefix(key, rulePrefix) {
			keys = append(keys, key)
		}
	}
	if DDLEvents.Get(cfg) {
		keys = append(keys, ddlTopic.Name())
	}
	return keys
}

// SideTopics lists those that the shared settings ask for beside the tables'.
func (r *Rules) SideTopics() (topics []tabular.SideTopic) {
	if DDLEvents.Get(r.cfg) {
		topics = append(topics, tabular.SideTopic{Name: r.naming.ddlTopic(), Holds: "DDL events", Setting: ddlTopic.Name(), Journal: true})
	}
	if heartbeatInterval.Get(r.cfg) > 0 {
		topics = append(topics, tabular.SideTopic{Name: r.naming.heartbeatTopic(), Holds: "heartbeats", Setting: heartbeatName.Name()})
	}
	if transactionMetadata.Get(r.cfg) {
		topics = append(topics, tabular.SideTopic{Name: r.naming.transactionTopic(), Holds: "transaction metadata", Setting: transactionTopic.Name()})
	}
	if shape := r.newNotifier().shape; shape != nil {
		topics = append(topics, tabular.SideTopic{Name: shape.Topic, Holds: "notifications", Setting: notificationTopic.Name()})
	}
	return topics
}

// TopicRule returns the key of a rule that has a part in a table's topic, or "".
func (r *Rules) TopicRule(id TableID) string {
	g, _ := r.rulingOf(id) // the table has been planned
	return g.topicRule()
}

// SkipRule returns the key of a rule that skips a table's changes of one kind, or "".
func (r *Rules) SkipRule(id TableID, op string) string {
	g, _ := r.rulingOf(id) // the table has been planned
	for _, m := range g.matches {
		if slices.Contains(m.skip.value, op) {
			return m.skip.key
		}
	}
	return ""
}

// A Reading is a condition or a derived column, and the source's columns that it reads.
type Reading struct {
	Key         string
	IsCondition bool
	Columns     []string
}

// Readings lists the table's.
func (t *Table) Readings() (readings []Reading) {
	for i, f := range slices.Concat(t.conditions, t.derived) {
		readings = append(readings, Reading{f.key, i < len(t.conditions), f.columns})
	}
	return readings
}
