package tabular

import (
	"context"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// A Surveyor is a [connect.Connector] that can tell what it would do with its source's
// tables. None of its methods changes anything, and cfg may lack required settings.
type Surveyor interface {
	// Tables lists all that the login sees, captured or not, with their columns.
	Tables(ctx context.Context, cfg connect.Config) Survey
	// Survey checks the source, and plans the captured tables.
	Survey(ctx context.Context, cfg connect.Config) Survey
	// Additions lists the keys of cfg that Kafka Connect would not know. Only an
	// error of one of those keeps a connector from being created.
	Additions(cfg connect.Config) []string
}

// A Survey is what a [Surveyor] has found.
type Survey struct {
	// Problems are those of settings that contradict each other. After an error the
	// source is not asked.
	Problems []connect.Problem
	Findings []Finding
	// Complete is set if the source has answered all questions.
	Complete bool
	Tables   []SourceTable
	// Topics are those that the connector writes beside its tables'.
	Topics []SideTopic
	// Samples has one made-up change for each table that could be planned.
	Samples *connect.Batch
}

// A Severity says whether a [Finding] would stop the connector.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// A Finding is one thing that is wrong, or may be.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code names the kind of finding, for programs.
	Code string `json:"code"`
	// Setting, Table and Topic are what it is about. Each may be empty.
	Setting string `json:"setting,omitempty"`
	Table   string `json:"table,omitempty"`
	Topic   string `json:"topic,omitempty"`
	Message string `json:"message"`
	// Cure may be left empty by a connector if Message ends in one, after a semicolon.
	Cure string `json:"cure"`
	// SQL carries the cure out, where a statement can.
	SQL string `json:"sql,omitempty"`
}

// A SourceTable is a table as a [Surveyor] sees it.
type SourceTable struct {
	// ID is its name in findings, and in the changes of a batch.
	ID       string `json:"id"`
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	Name     string `json:"name"`
	// Pattern selects this table alone in a rule.
	Pattern  string         `json:"pattern"`
	Captured bool           `json:"captured"`
	Columns  []SourceColumn `json:"columns"`
	// Key names the columns of its records' key, or in a listing those of its own.
	Key []string `json:"key"`

	// The rest is known once the table is planned.

	Topic string `json:"topic,omitempty"`
	// TopicSetting is the key of the rule that has chosen Topic, if any.
	TopicSetting string `json:"-"`
	// Fields are those of its rows in events.
	Fields []envelope.Field `json:"-"`
	// Truncates is set if its truncation gives an event in Topic, which has no key.
	Truncates bool `json:"-"`
}

// A SourceColumn is a column of a [SourceTable].
type SourceColumn struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
	// Field is its name in the rows of events. It is empty if they leave it out, and in a listing.
	Field string `json:"field,omitempty"`
}

// A SideTopic is a topic for other records than those of rows.
type SideTopic struct {
	Name string
	// Holds says what is in it, as in "heartbeats", and Setting what names it.
	Holds, Setting string
	// Journal is as in [connect.Topic].
	Journal bool
}
