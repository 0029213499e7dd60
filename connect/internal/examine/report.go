// Package examine finds, before a connector runs, what would go wrong with its
// settings, its source, the brokers and its topics. It changes nothing.
//
// The connector surveys its source, and this package follows a sample of each table
// through the transforms (samples.go), asks the brokers about the topics that
// come out (brokers.go, facts.go), and judges those without I/O (topics.go).
package examine

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// A Verdict is the part that all reports share.
type Verdict struct {
	Errors   int `json:"error_count"`
	Warnings int `json:"warning_count"`
	// Findings have the errors first.
	Findings []tabular.Finding `json:"findings"`
}

// A Report is the result of a whole validation.
type Report struct {
	Verdict
	// Unchecked has "database", "kafka" or "topics" for what could not be checked in full.
	Unchecked []string `json:"unchecked"`
	Tables    []Table  `json:"tables"`
	Kafka     *Kafka   `json:"kafka,omitempty"`
}

// A Table is a captured one. Its Topic is that after the transforms.
type Table struct {
	tabular.SourceTable
	// TopicExists is nil if that is not known.
	TopicExists *bool `json:"topic_exists,omitempty"`
	// Sample is nil if the made-up change gave no record.
	Sample *Sample `json:"sample,omitempty"`

	// routed is set if Topic is known to be the one that records go to.
	routed, keyless bool
}

// redact covers the names that settings can give.
func (t *Table) redact(redact func(string) string) {
	t.Topic = redact(t.Topic)
	for i := range t.Key {
		t.Key[i] = redact(t.Key[i])
	}
	for i := range t.Columns {
		t.Columns[i].Field = redact(t.Columns[i].Field)
	}
}

// A Sample is a record in JSON without schemas, whatever the converters are.
type Sample struct {
	Key   json.RawMessage `json:"key"`
	Value json.RawMessage `json:"value"`
}

// A Listing is the tables of a source.
type Listing struct {
	Verdict
	Tables []tabular.SourceTable `json:"tables"`
}

// A Connection is the result of a test of the brokers.
type Connection struct {
	Verdict
	Kafka
}

// findings collects them.
type findings []tabular.Finding

func (fs *findings) fail(f tabular.Finding) {
	f.Severity = tabular.SeverityError
	*fs = append(*fs, f)
}

func (fs *findings) warn(f tabular.Finding) {
	f.Severity = tabular.SeverityWarning
	*fs = append(*fs, f)
}

func (fs *findings) addProblems(problems []connect.Problem) {
	for _, p := range problems {
		if f := (tabular.Finding{Code: "setting", Setting: p.Key, Message: p.Message}); p.Warning {
			fs.warn(f)
		} else {
			fs.fail(f)
		}
	}
}

func (fs findings) verdict(redact func(string) string) Verdict {
	v, seen := Verdict{Findings: []tabular.Finding{}}, map[tabular.Finding]bool{}
	for _, f := range fs {
		for _, text := range []*string{&f.Message, &f.Cure, &f.SQL, &f.Topic} {
			*text = redact(*text)
		}
		if f = withCure(f); seen[f] {
			continue
		}
		if seen[f], v.Findings = true, append(v.Findings, f); f.Severity == tabular.SeverityError {
			v.Errors++
		} else {
			v.Warnings++
		}
	}
	slices.SortStableFunc(v.Findings, func(a, b tabular.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return v
}
