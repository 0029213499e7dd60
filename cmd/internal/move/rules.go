package move

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
)

const historyTopic = "schema.history.internal.kafka.topic"

// applyRules finds what follows from the configuration alone, and no validation tells.
func (p *plan) applyRules() {
	for _, key := range slices.Sorted(maps.Keys(p.config)) {
		if value := p.config[key]; p.To != nil && value == p.stored[key] && value == worker.PasswordMask {
			p.add(refused, key, "The cluster masks %s; give it with --set", key)
		}
	}
	plugin := p.plugin(p.Class)
	if plugin == nil || plugin.Info().Settings == nil {
		return
	}
	info := plugin.Info()
	if strings.EqualFold(strings.TrimSpace(p.stored["slot.drop.on.stop"]), "true") {
		p.add(refused, "slot.drop.on.stop", "Stopping it would drop its slot, and changes would be missed; turn slot.drop.on.stop off on the original first")
	}
	if prefix := prefixOf(p.stored); prefix != "" && prefixOf(p.config) != prefix {
		p.add(refused, "topic.prefix", "Its offsets are stored under topic.prefix, so that must stay")
	}
	if strings.EqualFold(p.get("snapshot.mode"), "always") {
		p.add(note, "snapshot.mode", "Under snapshot.mode=always it reads its tables again, as at every start")
	}
	switch {
	case !p.from.IsSpoor() && p.toSpoor():
		p.leaveDebezium(info)
	case p.from.IsSpoor() && !p.toSpoor():
		p.returnToDebezium(info)
	case p.from.IsSpoor() && p.crossesKafka && p.needsHistory(info):
		p.add(refused, historyTopic, "The definitions of its tables would stay behind in its state topic; %s", historyCure)
	}
}

func prefixOf(config map[string]string) string {
	return cmp.Or(strings.TrimSpace(config["topic.prefix"]), strings.TrimSpace(config["database.server.name"]))
}

func uses(info connect.Info, key string) bool {
	return slices.ContainsFunc(info.Settings.Definitions(), func(d connect.Definition) bool { return d.Name == key && d.Support == connect.Supported })
}

// needsHistory reports whether a connector keeps definitions of tables, and has no
// history topic from which another cluster could take them.
func (p *plan) needsHistory(info connect.Info) bool {
	return uses(info, historyTopic) && strings.TrimSpace(p.stored[historyTopic]+p.stored["database.history.kafka.topic"]) == ""
}

const historyCure = "set " + historyTopic + " and its bootstrap.servers on the original, and let that run once"

func (p *plan) returnToDebezium(info connect.Info) {
	if uses(info, "plugin.name") && p.get("plugin.name") == "" {
		p.config["plugin.name"] = "pgoutput"
		p.add(note, "plugin.name", "It gets plugin.name=pgoutput, which is not Debezium's default")
	}
	if p.needsHistory(info) {
		p.add(refused, historyTopic, "It has no history topic, and the definitions of its tables are in a state topic that only spoor reads; %s", historyCure)
	}
	for _, d := range info.Settings.Definitions() {
		for _, old := range d.OldNames {
			if p.get(old) != "" && p.get(d.Name) == "" && !strings.HasPrefix(old, "driver.") && !strings.EqualFold(old, d.Name) {
				p.add(refused, old, "%s is an old name that spoor honours, and it may not hold there; replace it with %s, by --unset and --set", old, d.Name)
			}
		}
	}
	if p.get("processor") != "" {
		p.add(refused, "processor", "Debezium would ignore its processor, and publish the records that it changes or drops; --unset processor if that is meant")
	}
	if p.get("rest.proxy.url") != "" {
		p.add(refused, "rest.proxy.url", "Debezium would ignore its REST proxy, and write to the brokers; --unset rest.proxy.url if that is meant")
	}
	p.returnShaping()
	for alias := range strings.SplitSeq(p.get("transforms"), ",") {
		p.returnTransform("transforms." + strings.TrimSpace(alias) + ".")
	}
	if p.hasTrail() {
		p.add(changes, "", "Debezium writes no trail, so the consistent consumer and spoor tail get nothing more")
	}
}

// shapingDefaults are the values at which spoor's own settings publish what Debezium does.
var shapingDefaults = map[string]string{"key.fallback": "debezium", "envelope.dialect": "debezium", "net.changes": "false", "ddl.events": "false", "oversize.handling.mode": "fail"}

func (p *plan) returnShaping() {
	for _, key := range slices.Sorted(maps.Keys(p.config)) {
		harmless, shapes := shapingDefaults[key]
		if value := p.get(key); (shapes || strings.HasPrefix(key, "rules.")) && value != "" && !strings.EqualFold(value, harmless) {
			p.add(refused, key, "%s is spoor's own, and other records are published without it; --unset it if that is meant", key)
		}
	}
}

// oldTransformSettings work here. Java ignores them, and so publishes the fields
// that they hide.
var oldTransformSettings = []struct{ class, old, current string }{
	{"ReplaceField", "blacklist", "exclude"},
	{"ReplaceField", "whitelist", "include"},
	{"ExtractNewRecordState", "delete.handling.mode", "delete.tombstone.handling.mode"},
	{"ExtractNewRecordState", "drop.tombstones", "delete.tombstone.handling.mode"},
}

func (p *plan) returnTransform(prefix string) {
	for _, s := range oldTransformSettings {
		if strings.Contains(p.get(prefix+"type"), s.class) && p.get(prefix+s.old) != "" && p.get(prefix+s.current) == "" {
			p.add(refused, prefix+s.old, "%s is an old setting that spoor honours, and it may not hold there; replace it with %s, by --unset and --set", prefix+s.old, prefix+s.current)
		}
	}
	if key := prefix + "language"; strings.EqualFold(p.get(key), "expr") {
		p.add(refused, key, "The language expr is spoor's own; --set %s and the expression to ones that the cluster runs", key)
	}
}

func (p *plan) hasTrail() bool { return !strings.EqualFold(p.get("trail.mode"), "off") }
