package capture

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// How a snapshot or a reload announces a table.
const (
	announceNone     = "none"
	announceTruncate = "truncate"
	announceCreate   = "create"
	announceRecreate = "recreate"
)

var announceModes = []string{announceNone, announceTruncate, announceCreate, announceRecreate}

var (
	ddlSettings = Settings.Group("DDL events")

	// DDLEvents turns them on.
	DDLEvents = ddlSettings.Bool("ddl.events").Default("false").Doc("Publish the changes of tables' definitions; see [ddl-events.md](ddl-events.md).")
	ddlTopic  = ddlSettings.String("ddl.events.topic").Check(checkTopicPart).Doc("Their topic. The default is the `topic.prefix` and `.ddl`.")
	ddlTables = PatternList(ddlSettings, "ddl.events.tables").Doc("Regular expressions for the captured tables that have them. By default all do.")
	// DDLStatements puts the source's SQL into them.
	DDLStatements = ddlSettings.Bool("ddl.events.statements").Default("true").Doc("Include the source's statements, which no rule or mask applies to.")
	// DDLPollInterval is for the databases whose logs lack DDL.
	DDLPollInterval = ddlSettings.Millis("ddl.events.poll.interval.ms", connect.Long, 10).Default("10000").
			Doc("How often to compare the catalog of PostgreSQL or SQL Server with what has been published. MySQL's binlog needs none.")
	announceMode = ddlSettings.Enum("ddl.events.announce", announceModes...).Default(announceNone).
			Doc("The DDL events that a snapshot or a reload publishes before a table's first row. `recreate` is a drop and then a create.")
	announceLists = func() (lists []*connect.Setting[Patterns]) {
		for _, mode := range announceModes {
			lists = append(lists, PatternList(ddlSettings, announceMode.Name()+"."+mode).Doc("Regular expressions for the tables that are announced with `"+mode+"` instead."))
		}
		return lists
	}()
)

func checkDDL(cfg connect.Config) (problems []connect.Problem) {
	for _, key := range slices.Sorted(maps.Keys(cfg.Raw())) {
		if strings.HasPrefix(key, DDLEvents.Name()+".") && !DDLEvents.Get(cfg) {
			problems = append(problems, connect.Problem{Key: key, Warning: true, Message: key + " has no effect; set " + DDLEvents.Name() + "=true"})
		}
	}
	if topic := ddlTopic.Get(cfg); topic == "." || topic == ".." || topic != validTopic(topic, false) {
		problems = append(problems, Invalid(ddlTopic.Name(), "a topic's name has at most 249 characters, and is not . or .."))
	}
	return problems
}

func (n naming) ddlTopic() string { return cmp.Or(ddlTopic.Get(n.cfg), n.prefix+n.delimiter+"ddl") }

// HasDDLEvents reports whether a captured table has them.
func (r *Rules) HasDDLEvents(id TableID) (bool, error) {
	if list := ddlTables.Get(r.cfg); DDLEvents.Get(r.cfg) && len(list) > 0 {
		return list.matchTable(id, "")
	}
	return DDLEvents.Get(r.cfg), nil
}

func (r *Rules) announcementOf(id TableID) (string, error) {
	if ok, err := r.HasDDLEvents(id); !ok || err != nil {
		return announceNone, err
	}
	for i, list := range announceLists {
		if ok, err := list.Get(r.cfg).matchTable(id, ""); ok || err != nil {
			return announceModes[i], err
		}
	}
	return announceMode.Get(r.cfg), nil
}
