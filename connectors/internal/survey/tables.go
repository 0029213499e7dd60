package survey

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/envelope"
)

// A Planned is a captured table, and its plan.
type Planned struct {
	Rules   *capture.Rules
	Emitter *capture.Emitter
	Def     *tabledef.Table
	Events  *capture.Table
	// Columns names those of the plan, which may be fewer than the definition's.
	Columns []string
	// Schemas has that of each slot that the connector fills.
	Schemas map[int]*envelope.Schema
	// Source is a block for its sample.
	Source []envelope.Value
}

// Add shows what becomes of a table, and warns of what it lacks.
func (s *Survey) Add(p Planned) {
	t := s.List(p.Def, true)
	t.Topic, t.TopicSetting, t.Fields, t.Key = p.Events.Topic(), p.Rules.TopicRule(p.Events.ID), p.Events.Fields(), []string{}
	for _, f := range p.Events.KeyFields() {
		t.Key = append(t.Key, f.Name)
	}
	for i, name := range p.Columns {
		if at := p.Def.Index(name); at >= 0 && p.Events.InValue(i) {
			t.Columns[at].Field = t.Fields[p.Events.Slot(i)].Name
		}
	}
	if s.truncatable {
		s.checkTruncate(p, t)
	}
	if s.addSample(p); len(t.Key) == 0 {
		s.Warn(tabular.Finding{Code: "no-key", Table: t.ID,
			Message: fmt.Sprintf("Table %s has no key, so a consumer cannot tell which row an update or a delete is for", t.ID),
			Cure:    "Give it a primary key, or name unique columns in rules.NAME.key"})
	}
}

// CheckSelection comes after all tables are added. It finds the patterns and rules that match nothing.
func (s *Survey) CheckSelection(rules ...*capture.Rules) error {
	const setting = "table.include.list"
	s.Topics = append(s.Topics, rules[0].SideTopics()...)
	if err := rules[0].CheckTableCount(len(s.Tables)); err != nil {
		s.Fail(tabular.Finding{Code: "too-many-tables", Setting: "guardrail.collections.max", Message: err.Error()})
	}
	matched := make([]bool, len(rules[0].IncludeList()))
	for _, t := range s.Tables {
		name := capture.TableID{Database: t.Database, Schema: t.Schema, Name: t.Name}
		if t.Schema != "" {
			name.Database = ""
		}
		for i, p := range rules[0].IncludeList() {
			var err error
			if !matched[i] {
				if matched[i], err = p.Matches(name.String()); err != nil {
					return err
				}
			}
		}
	}
	for i, p := range rules[0].IncludeList() {
		if !matched[i] {
			s.Warn(tabular.Finding{Code: "no-match", Setting: setting, Message: fmt.Sprintf("The pattern %s matches no captured table that the login sees", p),
				Cure: "Make it match the whole of schema.table, or on MySQL database.table, and check the other lists and the login's rights"})
		}
	}
	if len(s.Tables) == 0 && len(matched) == 0 {
		s.Warn(tabular.Finding{Code: "no-match", Setting: setting, Message: "No table is captured", Cure: "Check the lists of databases, schemas and tables, and the login's rights"})
	}
	for _, p := range rules[0].Unmatched() {
		if !slices.ContainsFunc(rules[1:], func(other *capture.Rules) bool { return !slices.Contains(other.Unmatched(), p) }) {
			s.Warn(tabular.Finding{Code: "no-match", Setting: p.Key, Message: p.Message})
		}
	}
	return nil
}

// CheckTruncates is for a database whose captured tables can be truncated, before they are added.
func (s *Survey) CheckTruncates(rules *capture.Rules) {
	if s.truncatable = !rules.Skips(capture.OpTruncate) || capture.DDLEvents.Get(s.cfg); !s.truncatable {
		s.Warn(tabular.Finding{Code: "truncates-skipped", Setting: capture.SkippedOperations.Name(),
			Message: "Truncates are not published, so after one a replica keeps rows that its table no longer has",
			Cure:    "Set skipped.operations=none, unless the topics are compacted, or ddl.events=true"})
	}
}

func (s *Survey) checkTruncate(p Planned, t *tabular.SourceTable) {
	if t.Truncates = !p.Events.Skips(capture.OpTruncate); t.Truncates {
		return
	}
	if told, err := p.Rules.HasDDLEvents(p.Events.ID); !told && err == nil { // else a pattern has timed out, which the task reports
		setting := cmp.Or(p.Rules.SkipRule(p.Events.ID, capture.OpTruncate), capture.SkippedOperations.Name())
		s.Warn(tabular.Finding{Code: "truncates-skipped", Setting: setting, Table: t.ID,
			Message: fmt.Sprintf("Truncates of %s are not published, so after one a replica keeps rows that the table no longer has", t.ID),
			Cure:    "Have " + setting + " not skip t, unless the topic is compacted, or give the table DDL events"})
	}
}

// AddSchemaChanges notes the topic of Debezium's schema change events.
func (s *Survey) AddSchemaChanges() {
	s.Topics = append(s.Topics, tabular.SideTopic{Name: capture.TopicPrefix.Get(s.cfg), Holds: "schema changes", Setting: "include.schema.changes"})
}
