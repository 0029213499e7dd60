package examine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
)

// A plan is all that a connector would write to.
type plan struct {
	tables   []Table
	side     []tabular.SideTopic
	trail    pipeline.TrailPlan
	reserved []string // the worker's own
	// creation is nil if the brokers are to create the topics of tables.
	creation  func(topic string) (pipeline.Creation, error)
	mayCreate bool
	// proxied is set if only the trail goes to the worker's brokers.
	proxied bool
}

// A use is one topic, and what it is for.
type use struct {
	topic  string
	tables []*Table
	side   tabular.SideTopic // if it has no tables
	trail  bool
	// creation is nil unless spoor creates it.
	creation *pipeline.Creation
}

// about starts a finding.
func (u use) about(code string) tabular.Finding {
	if len(u.tables) == 0 {
		return tabular.Finding{Code: code, Topic: u.topic, Setting: u.side.Setting}
	}
	return tabular.Finding{Code: code, Topic: u.topic, Table: u.tables[0].ID, Setting: u.tables[0].TopicSetting}
}

// allUses has each topic once, those of tables first.
func (p *plan) allUses() (uses []use) {
	place := map[string]int{}
	for i := range p.tables {
		t := &p.tables[i]
		if !t.routed {
			continue
		}
		if _, seen := place[t.Topic]; !seen {
			place[t.Topic], uses = len(uses), append(uses, use{topic: t.Topic})
		}
		uses[place[t.Topic]].tables = append(uses[place[t.Topic]].tables, t)
	}
	for i, side := range slices.Concat(p.side, p.trail.Topics) {
		if _, seen := place[side.Name]; !seen {
			place[side.Name], uses = len(uses), append(uses, use{topic: side.Name, side: side, trail: i >= len(p.side)})
		}
	}
	return uses
}

// uses are those on the worker's brokers.
func (p *plan) uses() []use {
	uses := slices.DeleteFunc(p.allUses(), func(u use) bool { return p.proxied && !u.trail })
	for i := range uses {
		u, c := &uses[i], pipeline.Creation{Replicas: -1, Prefix: "topic.creation.default."}
		if p.creation != nil {
			if made, err := p.creation(u.topic); err == nil { // else a pattern has timed out, which the task reports
				c, u.creation = made, &c
			}
		}
		if u.trail || u.side.Journal && p.mayCreate {
			c.Partitions, c.Configs, u.creation = 1, map[string]*string{cleanupPolicy: new("delete")}, &c
		}
	}
	return uses
}

// judgeNames finds what needs no broker.
func (p *plan) judgeNames() (fs findings) {
	uses, folded := p.allUses(), map[string]use{}
	own := slices.Concat(p.side, p.trail.Topics)
	for _, name := range p.reserved {
		own = append(own, tabular.SideTopic{Name: name, Holds: "the worker's own state"})
	}
	for _, u := range uses {
		fs.judgeSharing(u)
		for i, side := range own {
			if side.Name == u.topic && side != u.side {
				fs.fail(taken(u, side, i >= len(p.side) && slices.Contains(p.trail.Named, side.Setting)))
			}
		}
		if other, ok := folded[fold(u.topic)]; ok {
			f := colliding(u, other.topic)
			f.Setting = cmp.Or(f.Setting, other.about("").Setting)
			fs.fail(f)
		}
		folded[fold(u.topic)] = u
	}
	return fs
}

// taken blames the rule that sends a table there, unless the user has named the trail so.
func taken(u use, side tabular.SideTopic, named bool) tabular.Finding {
	f, what := u.about("topic-reserved"), "It would also get "+u.side.Holds
	if f.Cure = "Send the table to another topic, or leave it out"; len(u.tables) > 0 {
		what = "Table " + f.Table + " would go there too"
	} else {
		f.Cure = "Choose another name with " + u.side.Setting
	}
	if f.Message = fmt.Sprintf("Topic %s is for %s. %s", u.topic, side.Holds, what); side.Setting != "" {
		f.Cure += ", or rename the other with " + side.Setting
	}
	if f.Setting == "" || named {
		f.Setting = side.Setting
	}
	return f
}

// fold gives the name that Kafka's metrics have for a topic. No two may share one.
func fold(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

func colliding(u use, other string) tabular.Finding {
	f := u.about("topic-collision")
	f.Message = fmt.Sprintf("Topics %s and %s differ only in '.' and '_', and Kafka refuses to have both", u.topic, other)
	f.Cure = "Give one of them another name, or leave its table out"
	return f
}

func (fs *findings) judgeSharing(u use) {
	if len(u.tables) < 2 {
		return
	}
	var ids []string
	for _, t := range u.tables {
		ids = append(ids, t.ID)
	}
	f := u.about("topic-shared")
	f.Message = fmt.Sprintf("Topic %s gets the rows of %d tables, where equal keys replace each other: %s", u.topic, len(ids), excerpt(ids))
	f.Cure = "Make sure that no two of them have the same key, or give each its own topic"
	fs.warn(f)
	first := u.tables[0]
	for _, t := range u.tables[1:] {
		if setting, differs := cmp.Or(t.TopicSetting, first.TopicSetting), difference(first.Fields, t.Fields); setting != "" && differs != "" {
			fs.fail(tabular.Finding{Code: "topic-mixed", Setting: setting, Table: t.ID, Topic: u.topic,
				Message: fmt.Sprintf("%s sends %s and %s to topic %s, and they differ in column %s", setting, first.ID, t.ID, u.topic, differs),
				Cure:    "Leave out or rename the columns that differ, or give each table its own topic"})
		}
	}
}

// difference names a field that is not in both, or has another type. Order, nulls and defaults do not count.
func difference(a, b []envelope.Field) string {
	for _, pair := range [][2][]envelope.Field{{a, b}, {b, a}} {
		for _, f := range pair[0] {
			if !slices.ContainsFunc(pair[1], func(g envelope.Field) bool { return g.Name == f.Name && sameType(f.Schema, g.Schema) }) {
				return f.Name
			}
		}
	}
	return ""
}

func sameType(a, b *envelope.Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, _ := a.Param("scale")
	y, _ := b.Param("scale")
	return a.Type == b.Type && a.Name == b.Name && x == y && sameType(a.Elem, b.Elem)
}
