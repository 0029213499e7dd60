package membership

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	protocolType = "connect"
	// protocolName is none of Java's. So the coordinator lets in only the kind
	// of worker that came first.
	protocolName = "spoor"
	// version is the newest layout of assignments that this worker can follow.
	// Fields may be added without raising it. An assignment is written in the
	// lowest version among the members.
	version = 1
)

// metadata is what a member tells the assignor, as JSON.
type metadata struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	// Led is the last generation in which the member led, if it still does.
	Led int32 `json:"led,omitempty"`
}

// assignment is what the assignor tells every member, as JSON. In version 1
// the leader runs all connectors and tasks.
type assignment struct {
	Version   int    `json:"version"`
	Leader    string `json:"leader"`
	LeaderURL string `json:"leader_url"`
}

// assign leaves the lead with the member that has it, since that one runs its
// tasks through the rebalance. If none has, the assignor takes it.
func assign(assignor string, members []kmsg.JoinGroupResponseMember) []kmsg.SyncGroupRequestGroupAssignment {
	type candidate struct {
		id string
		metadata
	}
	var candidates []candidate
	for _, m := range members {
		c := candidate{id: m.MemberID}
		if json.Unmarshal(m.ProtocolMetadata, &c.metadata) == nil && c.Version >= 1 {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	rank := func(c candidate) int {
		if c.id == assignor {
			return 1
		}
		return 0
	}
	leader := slices.MaxFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.Led, b.Led), cmp.Compare(rank(a), rank(b)))
	})
	data, _ := json.Marshal(assignment{version, leader.id, leader.URL})
	var all []kmsg.SyncGroupRequestGroupAssignment
	for _, m := range members {
		all = append(all, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: data})
	}
	return all
}

var errUnreadable = errors.New("the group's assignment cannot be followed")

func decodeAssignment(data []byte) (a assignment, err error) {
	if err := json.Unmarshal(data, &a); err != nil {
		return a, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if a.Version < 1 || a.Version > version {
		return a, fmt.Errorf("%w: it has version %d, and this worker knows up to %d; upgrade this worker", errUnreadable, a.Version, version)
	}
	return a, nil
}
