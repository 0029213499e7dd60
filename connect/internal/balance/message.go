package balance

import (
	"encoding/json"
	"time"
)

// A Peer is one member of the group.
type Peer struct {
	// Member is the coordinator's name for the session.
	Member string `json:"member"`
	// Worker is the advertised host and port, which outlast a restart.
	Worker string `json:"worker"`
	URL    string `json:"url"`
	// Serving is false while the worker starts or stops. It gets no work then.
	Serving bool `json:"serving"`
}

// A Report is what a member brings to a round.
type Report struct {
	Peer
	// Generation is that of the last assignment that it got, and Leads whether it
	// still leads by that.
	Generation int32 `json:"generation"`
	Leads      bool  `json:"leads,omitempty"`
	Position   int64 `json:"position"`
	// Keeps is what it runs or may start, and Stopping what it has lost and still runs.
	Keeps    Share `json:"keeps,omitempty"`
	Stopping Share `json:"stopping,omitempty"`
	// Known lists the workers that served in Generation, and Absent how much longer
	// those that had left are waited for.
	Known  []string                 `json:"known,omitempty"`
	Absent map[string]time.Duration `json:"absent,omitempty"`
}

// An Assignment is what a round gives one member.
type Assignment struct {
	// Leader is a Member of Peers.
	Leader string `json:"leader"`
	Peers  []Peer `json:"peers"`
	// Position is how far the member must have read the config topic before it acts.
	Position int64                    `json:"position"`
	Share    Share                    `json:"share,omitempty"`
	Absent   map[string]time.Duration `json:"absent,omitempty"`
	// Owners and Running go to the leader alone. Owners has the share of each
	// Member. Running has what was running, or about to, when the round began.
	Owners  map[string]Share `json:"owners,omitempty"`
	Running Share            `json:"running,omitempty"`
}

// MarshalJSON names each connector once.
func (s Share) MarshalJSON() ([]byte, error) {
	nested := map[string]map[int]Revision{}
	for u, revision := range s {
		if nested[u.Connector] == nil {
			nested[u.Connector] = map[int]Revision{}
		}
		nested[u.Connector][u.Task] = revision
	}
	return json.Marshal(nested)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Share) UnmarshalJSON(data []byte) error {
	var nested map[string]map[int]Revision
	err := json.Unmarshal(data, &nested)
	*s = Share{}
	for name, tasks := range nested {
		for task, revision := range tasks {
			(*s)[Unit{name, task}] = revision
		}
	}
	return err
}
