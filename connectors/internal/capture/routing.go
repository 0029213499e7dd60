package capture

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

const topicCure = "a topic's name has 1 to 249 letters, digits, '.', '_' and '-'"

func isTopic(name string) bool {
	return strings.Trim(name, ".") != "" && validTopic(name, false) == name
}

// A route is where a table's records go.
type route struct {
	topic string
	// tag, unless it is empty, follows the key's columns in a field of the given name.
	tag, tagField string
	// byRule is set if a rule has chosen or changed the topic.
	byRule bool
}

func (r *Rules) routeOf(g ruling) (to route, err error) {
	renamed, err1 := g.renamed()
	topic, err2 := agreed(g, func(m match) (option[string], error) { return m.expand(m.topic) })
	tag, err3 := agreed(g, func(m match) (option[string], error) { return m.keyTag, nil })
	if err := errors.Join(err1, err2, err3); err != nil {
		return to, err
	}
	to = route{topic: topic.value, tagField: keyFieldName.Get(r.cfg), byRule: topic.isSet() || renamed != g.id}
	if !topic.isSet() {
		if to.topic, to.tag, err = r.naming.tableTopic(renamed); err != nil {
			return to, fmt.Errorf("name the topic of %s: %w", g.id, err)
		}
	} else if !isTopic(to.topic) {
		return to, ruleError(topic.key, "it sends table %s to %q, and %s", g.id, to.topic, topicCure)
	}
	if tag.isSet() {
		to.tag, to.tagField = g.id.String(), r.naming.fieldName(tag.value)
	}
	switch {
	case to.byRule && r.isReserved(to.topic, g.id):
		return to, ruleError(g.topicRule(), "it sends table %s to %s, %w; choose another topic", g.id, to.topic, ErrReserved)
	case DDLEvents.Get(r.cfg) && to.topic == r.naming.ddlTopic():
		return to, ruleError(ddlTopic.Name(), "table %s goes to %s, %w; choose another topic for DDL events", g.id, to.topic, ErrReserved)
	}
	return to, nil
}

// ErrReserved is in the [RuleError] of a table whose topic has another purpose.
var ErrReserved = errors.New("which the connector needs for records of its own")

func (g ruling) topicRule() (key string) {
	for _, m := range g.matches {
		key = cmp.Or(m.topic.key, key, m.table.key, m.schema.key)
	}
	return key
}

// isReserved reports whether rows in a topic would confuse its readers, the connector among them.
func (r *Rules) isReserved(topic string, id TableID) bool {
	raw := r.cfg.Raw()
	for _, name := range []string{cmp.Or(raw["trail.topic"], format.TrailTopic(r.naming.prefix)), cmp.Or(raw["trail.state.topic"], format.StateTopic(r.naming.prefix))} {
		if topic == name || topic == name+"."+TopicPart(id.Database) {
			return true
		}
	}
	return slices.Contains([]string{r.naming.heartbeatTopic(), raw["schema.history.internal.kafka.topic"]}, topic) ||
		topic == cmp.Or(raw["signal.kafka.topic"], r.naming.prefix+"-signal") && strings.Contains(raw["signal.enabled.channels"], "kafka") ||
		slices.ContainsFunc(r.SideTopics(), func(side tabular.SideTopic) bool { return side.Name == topic })
}

// TopicOf returns the topic of a table's records, before any transform.
func (r *Rules) TopicOf(id TableID) (string, error) {
	g, err := r.rulingOf(id)
	if err != nil {
		return "", err
	}
	to, err := r.routeOf(g)
	return to.topic, err
}

func (r *Rules) noteTopic(id TableID, to route) {
	const remembered = 1 << 16
	if other, taken := r.topicOwners[to.topic]; taken && other != id && !r.naming.regex && to.tag == "" {
		cure := "rename one, or use a Unicode topic.naming.strategy"
		if to.byRule {
			cure = "to keep them apart, set " + ruleKeyTag.Name()
		}
		r.log.Warn("Two tables share a topic, so their keys may collide; "+cure, "topic", to.topic, "table", id.String(), "other", other.String())
	}
	if len(r.topicOwners) < remembered {
		r.topicOwners[to.topic] = id
	}
}
