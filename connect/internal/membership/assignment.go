package membership

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// An Assignment is a member's part in one generation of the group. It never changes.
type Assignment struct {
	balance.Assignment
	Generation int32
	// Took is how long the round lasted for this member.
	Took time.Duration

	session     *session
	coordinator *coordinator
}

// Leads reports whether this member is the leader.
func (a *Assignment) Leads() bool { return a.Leader == a.session.id }

// Peer returns a member by its id.
func (a *Assignment) Peer(member string) balance.Peer {
	if i := slices.IndexFunc(a.Peers, func(p balance.Peer) bool { return p.Member == member }); i >= 0 {
		return a.Peers[i]
	}
	return balance.Peer{}
}

// Holds asks the coordinator whether the session goes on, so that nothing of the
// member's can have been given away. One that was frozen cannot tell by itself.
func (a *Assignment) Holds(ctx context.Context) bool {
	err := a.coordinator.heartbeat(ctx, a.session.id, a.session.generation.Load())
	return err == nil || errors.Is(err, kerr.RebalanceInProgress)
}

// IsLatest asks the coordinator whether no round has begun since.
func (a *Assignment) IsLatest(ctx context.Context) bool {
	return a.coordinator.heartbeat(ctx, a.session.id, a.Generation) == nil
}

// Present names the workers that serve in the group now. It is nil if the coordinator
// does not say.
func (a *Assignment) Present(ctx context.Context) map[string]bool {
	present := map[string]bool{}
	if len(a.Peers) == 1 || a.IsLatest(ctx) {
		for _, p := range a.Peers {
			present[p.Worker] = present[p.Worker] || p.Serving
		}
		return present
	}
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{a.coordinator.group}
	resp, err := req.RequestWith(ctx, a.coordinator)
	if err != nil || len(resp.Groups) != 1 || resp.Groups[0].ErrorCode != 0 {
		return nil
	}
	for _, member := range resp.Groups[0].Members {
		// The coordinator shows the reports only between rounds.
		p := a.Peer(member.MemberID)
		if report, err := decodeReport(member.MemberID, member.ProtocolMetadata); err == nil {
			p = report.Peer
		}
		present[p.Worker] = present[p.Worker] || p.Serving
	}
	return present
}
