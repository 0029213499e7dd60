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
		p.add(refused, historyTopic, "Debezium needs a history topic; %s", historyCure)
	}
	for _, d := range info.Settings.Definitions() {
		for _, old := range d.OldNames {
			if p.get(old) != "" && p.get(d.Name) == "" && !strings.HasPrefix(old, "driver.") && !strings.EqualFold(old, d.Name) {
				p.add(refused, old, "Debezium 3 would ignore %s; replace it with %s, by --unset and --set", old, d.Name)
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
			p.add(refused, key, "Debezium would ignore %s, and publish other records; --unset it if that is meant", key)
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
			p.add(refused, prefix+s.old, "Kafka 4 and Debezium 3.7 would ignore %s; replace it with %s, by --unset and --set", prefix+s.old, prefix+s.current)
		}
	}
	if key := prefix + "language"; strings.EqualFold(p.get(key), "expr") {
		p.add(refused, key, "Debezium has no expr; --set %s and the expression to ones that it runs", key)
	}
}

func (p *plan) hasTrail() bool { return !strings.EqualFold(p.get("trail.mode"), "off") }

func (p *plan) leaveDebezium(info connect.Info) {
	if uses(info, "plugin.name") && strings.TrimSpace(p.stored["plugin.name"]) == "" {
		p.add(refused, "plugin.name", "With no plugin.name its slot decodes with decoderbufs, and spoor reads only pgoutput; docs/postgresql.md has the steps")
	}
	if version := p.versions[simpleName(info.Class)]; version != "" && version != info.Version {
		p.add(changes, "", "Events would be those of Debezium %s, and are those of %s now: source.version changes, and with another minor version fields may", info.Version, version)
	}
	if p.hasTrail() {
		p.add(changes, "", "It also writes the two topics of its trail, if its ACLs allow; trail.mode=off prevents that")
	}
	for _, d := range differences {
		if (d.classes == nil || slices.Contains(d.classes, simpleName(info.Class))) && (d.when == nil || d.when(p)) {
			p.add(changes, "", "%s", d.text)
		}
	}
}

func lacks(key string) func(*plan) bool { return func(p *plan) bool { return p.get(key) == "" } }

// has takes the beginnings of keys.
func has(prefixes ...string) func(*plan) bool {
	return func(p *plan) bool {
		for key := range p.config {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				return true
			}
		}
		return false
	}
}

func is(key, ending string) func(*plan) bool {
	return func(p *plan) bool { return strings.HasSuffix(strings.ToLower(p.get(key)), ending) }
}

func converts(ending string) func(*plan) bool {
	return func(p *plan) bool { return is("key.converter", ending)(p) || is("value.converter", ending)(p) }
}

var (
	postgres = []string{"Postgres"}
	mysql    = []string{"MySql", "MariaDb"}
	mssql    = []string{"SqlServer"}
)

// differences are the rows of docs/compatibility.md that a consumer could notice.
// The tables cannot be seen from here, so some name the columns that they concern.
var differences = []struct {
	classes []string
	when    func(*plan) bool
	text    string
}{
	{nil, lacks("event.converting.failure.handling.mode"), "A value that its schema cannot hold fails the task, where Debezium sends null; event.converting.failure.handling.mode=warn keeps that"},
	{postgres, nil, "If its tables have them: generated columns that the server does not send leave the snapshot, unchanged TOAST values of every type get a placeholder, and interval and bit[] are exact; see docs/compatibility.md"},
	{mysql, nil, "If its server has them: rolled-back XA and savepoint rows are not published, changes in statement format fail the task, and JSON, YEAR, REAL and defaults are exact; see docs/compatibility.md"},
	{mssql, nil, "If its tables have them: an unchanged large value is in before as in after, a default that is an expression is left out, and a datetimeoffset before 1970 is exact; see docs/compatibility.md"},
	{mssql, nil, "A transaction's END is sent at once, a column's new type is followed at once, and changes that cleanup has removed fail the task"},
	{mssql, nil, "If Debezium's last change is an update of several keys, the inserts of that update are sent again"},
	{nil, is("snapshot.mode", "always"), "After each snapshot it streams from its offset, so changes since then follow the rows"},
	{mysql, is("snapshot.mode", "never"), "With no offset, snapshot.mode=never starts at the end of the binlog, not at its oldest file"},
	{nil, has("column.include.list", "column.exclude.list"), "A key column that the column list leaves out has its value in a snapshot's keys, not 0 or \"\""},
	{postgres, has("column.mask.", "column.truncate."), "Masks and hashes also hide citext, and columns that propagate their type; a TOAST placeholder stays whole"},
	{nil, is("errors.tolerance", "all"), "errors.tolerance=all skips only faults of a record itself; a missing or forbidden topic fails the task"},
	{nil, converts("stringconverter"), "StringConverter writes bytes in Base64, and dates in UTC"},
	{nil, has("transforms."), "Some transforms pass records on which Java's fail, and a few write other values; see docs/compatibility.md"},
}
