package verify

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// A Request says what a job is to do.
type Request struct {
	// Tables are names, or their last parts. None stands for all.
	Tables []string `json:"tables,omitempty"`
	Repair bool     `json:"repair,omitempty"`
	// Limit is how many keys of each kind are listed for a topic. All are counted.
	Limit int `json:"limit,omitempty"`
}

// The bounds of a request's Limit.
const (
	defaultLimit = 100
	MostListed   = 20_000 // in a whole job
)

// The states of a job.
const (
	Running   = "running"
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// The verdicts on a topic or a job.
const (
	Equal     = "equal"
	Different = "different"
	// Undecided says that nothing differs, but not all is known to be equal.
	Undecided = "undecided"
	// Unjudged says that nothing was compared.
	Unjudged = "unjudged"
)

// A Report is the state of a job.
type Report struct {
	ID        string `json:"id"`
	Connector string `json:"connector"`
	State     string `json:"state"`
	// Verdict is set once the job is done, and Error if it has failed.
	Verdict string     `json:"verdict,omitempty"`
	Error   string     `json:"error,omitempty"`
	Repair  bool       `json:"repair"`
	Started time.Time  `json:"started"`
	Ended   *time.Time `json:"ended,omitempty"`
	// Progress is set while it runs.
	Progress *Progress `json:"progress,omitempty"`
	// Topics has those that are finished.
	Topics []Result `json:"topics"`
}

// Progress is what a job is at.
type Progress struct {
	// Topics is how many there are in all.
	Topics int    `json:"topics"`
	Topic  string `json:"topic,omitempty"`
	Step   string `json:"step"`
	// Round counts from 1. Rows and Records are what has been read in all of them.
	Round   int   `json:"round"`
	Rows    int64 `json:"rows"`
	Records int64 `json:"records"`
}

// A Result is the comparison of one topic with the tables that go to it.
type Result struct {
	// Topic is empty for a table of which even that is not known.
	Topic   string   `json:"topic"`
	Tables  []string `json:"tables"`
	Verdict string   `json:"verdict"`
	// Reason says why it is unjudged.
	Reason  string `json:"reason,omitempty"`
	Rows    int64  `json:"rows"`
	Records int64  `json:"records"`
	Counts  Counts `json:"counts"`
	// Findings has the first keys of each kind.
	Findings []Finding `json:"findings"`
	// Notes give causes and cures.
	Notes []string `json:"notes"`
}

// Counts has the keys of each kind that were found, and how many of them were repaired.
type Counts struct {
	Missing     int64 `json:"missing"`
	Extra       int64 `json:"extra"`
	Different   int64 `json:"different"`
	Shared      int64 `json:"shared"`
	Placeholder int64 `json:"placeholder"`
	Default     int64 `json:"default"`
	Undecided   int64 `json:"undecided"`
	Repaired    int64 `json:"repaired"`
}

// A Finding is a key that is not known to be equal.
type Finding struct {
	// Kind is the name of one of the counts.
	Kind string `json:"kind"`
	// Table is that of the row, if there is one.
	Table   string          `json:"table,omitempty"`
	Key     json.RawMessage `json:"key"`
	Columns []string        `json:"columns,omitempty"`
	// Record is the key's last, if the topic has one.
	Record *Place `json:"record,omitempty"`
	// Reason says why it is undecided, or why it cannot be repaired.
	Reason   string `json:"reason,omitempty"`
	Repaired bool   `json:"repaired,omitempty"`
}

// A Place is that of a record in its topic.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func verdictOn(topics []Result) string {
	has := func(verdict string) bool {
		return slices.ContainsFunc(topics, func(r Result) bool { return r.Verdict == verdict })
	}
	switch {
	case has(Different):
		return Different
	case !has(Equal) && !has(Undecided):
		return Unjudged
	case has(Undecided), has(Unjudged):
		return Undecided
	}
	return Equal
}

// Merge makes one report of those of a connector's tasks.
func Merge(tasks []Report) Report {
	all := tasks[0]
	for _, r := range tasks[1:] {
		all.ID += "+" + r.ID
		all.Topics = slices.Concat(all.Topics, r.Topics)
		all.Error = cmp.Or(all.Error, r.Error)
		if order := []string{Done, Cancelled, Failed, Running}; slices.Index(order, r.State) > slices.Index(order, all.State) {
			all.State = r.State
		}
		if all.Ended != nil && (r.Ended == nil || r.Ended.After(*all.Ended)) {
			all.Ended = r.Ended
		}
		all.Progress = cmp.Or(all.Progress, r.Progress)
	}
	if all.Verdict = ""; all.State == Done {
		all.Verdict = verdictOn(all.Topics)
	}
	if all.Progress != nil {
		all.Progress = new(*all.Progress)
		all.Progress.Topics = 0
		for _, r := range tasks {
			all.Progress.Topics += max(len(r.Topics), cmp.Or(r.Progress, new(Progress)).Topics)
		}
	}
	return all
}
