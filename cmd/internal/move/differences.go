package move

import (
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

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
// Some were never compared, and those say only what spoor does.
// The tables cannot be seen from here, so some name the columns that they concern.
var differences = []struct {
	classes []string
	when    func(*plan) bool
	text    string
}{
	{nil, lacks("event.converting.failure.handling.mode"), "A value that its schema cannot hold fails the task; event.converting.failure.handling.mode=warn sends null instead"},
	{postgres, nil, "If its tables have them: generated columns that the server does not send leave the snapshot, unchanged TOAST values of every type get a placeholder, and interval and bit[] are exact; see docs/compatibility.md"},
	{mysql, nil, "If its server has them: rolled-back XA and savepoint rows are not published, changes in statement format fail the task, and JSON, YEAR, REAL and defaults are exact; see docs/compatibility.md"},
	{mssql, nil, "If its tables have them: an unchanged large value is in before as in after, a default that is an expression is left out, and a datetimeoffset before 1970 is exact; see docs/compatibility.md"},
	{mssql, nil, "A transaction's END is sent at once, a column's new type is followed at once, and changes that cleanup has removed fail the task"},
	{mssql, nil, "If Debezium's last change is an update of several keys, the inserts of that update are sent again"},
	{nil, is("snapshot.mode", "always"), "After each snapshot it streams from its offset, so changes since then follow the rows"},
	{mysql, is("snapshot.mode", "never"), "snapshot.mode=never is read as no_data, so with no offset it starts at the end of the binlog"},
	{nil, has("column.include.list", "column.exclude.list"), "A key column that the column list leaves out has its value in a snapshot's keys, not 0 or \"\""},
	{postgres, has("column.mask.", "column.truncate."), "Masks and hashes also hide citext, and columns that propagate their type; a TOAST placeholder stays whole"},
	{nil, is("errors.tolerance", "all"), "errors.tolerance=all skips only faults of a record itself; a missing or forbidden topic fails the task"},
	{nil, converts("stringconverter"), "StringConverter writes bytes in Base64, and dates in UTC"},
	{nil, has("transforms."), "Some transforms pass records on which Java's fail, and a few write other values; see docs/compatibility.md"},
}
