package audit

import "fmt"

// A Rule is a promise that can be broken. Its text says how.
type Rule string

// The rules for topics.
const (
	Lost       Rule = "lost"
	Duplicated Rule = "duplicated"
	Disordered Rule = "out of order"
	RolledBack Rule = "rolled back, yet published"
	Invented   Rule = "never written"
	Diverged   Rule = "folded topic differs from its table"
)

// The rules for the consistent consumer.
const (
	Torn          Rule = "consumer: not a whole transaction"
	Repeated      Rule = "consumer: transaction repeated"
	OutOfSequence Rule = "consumer: transaction out of commit order"
	Unbalanced    Rule = "consumer: the bank's sum is off"
	Astray        Rule = "consumer: its copy differs from the table"
)

// Premature is the rule for the database's confirmed position.
const Premature Rule = "confirmed past the stored offset"

// A Violation is one breach of a rule.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// Figures say how much was checked.
type Figures struct {
	// Changes are those that were owed to the stream, and Undone those that had
	// to stay out of it.
	Changes, Undone int
	// Reads are a snapshot's records, and Rereads those of a key that had one before.
	Reads, Rereads int
	// Duplicates are records of the stream that came again.
	Duplicates int
	Deliveries int
	Samples    int
}

// Add adds other to f.
func (f *Figures) Add(other Figures) {
	f.Changes += other.Changes
	f.Undone += other.Undone
	f.Reads += other.Reads
	f.Rereads += other.Rereads
	f.Duplicates += other.Duplicates
	f.Deliveries += other.Deliveries
	f.Samples += other.Samples
}

// A Verdict is the outcome of [Check].
type Verdict struct {
	Figures
	Violations []Violation
}

// Check holds the evidence to every rule.
func Check(e Evidence) Verdict { return check(e, newHistory(e.Journal)) }

func check(e Evidence, h history) Verdict {
	a := &auditor{Evidence: e, history: h}
	a.checkTopics()
	a.checkDeliveries()
	a.checkSamples()
	return a.verdict
}

type auditor struct {
	Evidence
	history history
	verdict Verdict
}

func (a *auditor) violate(rule Rule, format string, args ...any) {
	a.verdict.Violations = append(a.verdict.Violations, Violation{rule, fmt.Sprintf(format, args...)})
}

func (a *auditor) checkSamples() {
	for _, sample := range a.Samples {
		stored, ok := latestBefore(a.Stored, sample.End)
		if !ok {
			continue // a new slot starts out confirmed, and nothing depends on it yet
		}
		a.verdict.Samples++
		if sample.Confirmed > stored.Position {
			a.violate(Premature, "the database was at %d while record %d of the offset topic had %d", sample.Confirmed, stored.Offset, stored.Position)
		}
	}
}

func latestBefore(all []Stored, end int64) (latest Stored, ok bool) {
	for _, stored := range all {
		if stored.Offset >= end {
			break
		}
		latest, ok = stored, true
	}
	return latest, ok
}

// A fold is the rows that remain after some events.
type fold map[Key]Row

func (f fold) apply(e Event) {
	if e.Op == Delete || e.Op == Tombstone {
		delete(f, e.Key)
	} else {
		f[e.Key] = e.Row
	}
}

func (a *auditor) compareWithTables(f fold, rule Rule) {
	for key, want := range a.Tables {
		if got, ok := f[key]; !ok {
			a.violate(rule, "%s is missing", key)
		} else if got != want {
			a.violate(rule, "%s is %v, and in the table %v", key, got, want)
		}
	}
	for key := range f {
		if _, ok := a.Tables[key]; !ok {
			a.violate(rule, "%s is not in the table", key)
		}
	}
}
