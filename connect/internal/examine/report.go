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
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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

// cureStart is where the messages of spoor's errors go on to their cures.
var cureStart = regexp.MustCompile(`(?:; |\. )((?i:add|allow|capture|check|choose|connect|create|enable|give|grant|have|if|keep|leave|make|name|narrow|raise|remove|rename|run|say|see|set|start|the nearest|to|use|write) )`)

// SplitCure makes two sentences of the message of an error. The cure is empty if it has none.
func SplitCure(message string) (cause, cure string) {
	if at := cureStart.FindStringSubmatchIndex(message); at != nil {
		message, cure = message[:at[0]], message[at[2]:]
	}
	if word, _, _ := strings.Cut(message, " "); !strings.ContainsAny(word, "._") { // which would be a name
		message = capital(message)
	}
	return message, capital(cure)
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func withCure(f tabular.Finding) tabular.Finding {
	if at := cureStart.FindStringSubmatchIndex(f.Message); f.Cure == "" && at != nil {
		f.Message, f.Cure = f.Message[:at[0]], f.Message[at[2]:]
	}
	switch {
	case f.Cure != "":
	case f.SQL != "":
		f.Cure = "Run this statement"
	case f.Setting != "" && strings.Contains(f.Message, "required"):
		f.Cure = "Set " + f.Setting
	case f.Setting != "":
		f.Cure = "Correct or remove " + f.Setting
	case f.Table != "":
		f.Cure = "Change the table, or leave it or the column out"
	default:
		f.Cure = "Remove the cause, and validate again"
	}
	f.Cure = capital(f.Cure)
	return f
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
