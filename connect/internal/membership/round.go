package membership

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// joined is the outcome of one try to take part in a round.
type joined struct {
	session    *session
	assignment balance.Assignment
	plan       *balance.Plan
	// asked is when the assignment was asked for, which renewed the session.
	asked time.Time
	err   error
}

// rebalance joins the next generation. That can take as long as a dead
// member's session, so heartbeats keep the present assignment alive meanwhile.
func (m *member) rebalance(ctx context.Context) error {
	began, report := time.Now(), m.Worker.Report()
	done := make(chan joined, 1)
	go func(s *session) { done <- m.join(ctx, s, report) }(m.session)
	for {
		var beat <-chan time.Time
		if m.holds {
			beat = time.After(m.pause(m.HeartbeatInterval))
		}
		select {
		case <-beat:
			_ = m.heartbeat(ctx) // the join reports whatever is wrong
		case j := <-done:
			if m.session, m.plan = j.session, j.plan; j.err != nil {
				return j.err
			}
			if m.lease.Renew(j.asked); !time.Now().Before(m.lease.StopAt()) {
				// The assignment was long in coming, or the worker was frozen.
				m.lose(context.DeadlineExceeded, m.lease.CutAt())
				return kerr.RebalanceInProgress
			}
			m.holds, m.refusedSince, m.warned = true, time.Time{}, time.Time{}
			m.Worker.Assigned(&Assignment{
				Assignment: j.assignment, Generation: m.session.generation.Load(), Took: time.Since(began),
				session: m.session, coordinator: m.coordinator,
			})
			return nil
		}
	}
}

// join runs beside the member's goroutine, and so reads only what never changes.
func (m *member) join(ctx context.Context, s *session, report balance.Report) joined {
	// The rebalance timeout ends a session however its lease stands. So it must be the
	// longer, by enough for a join that is stuck in a dead connection to be sent again.
	ctx, cancel := context.WithTimeout(ctx, m.SessionTimeout+grace)
	defer cancel()
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.MemberID, join.ProtocolType = m.Group, s.id, protocolType
	join.SessionTimeoutMillis = int32(m.SessionTimeout.Milliseconds())
	join.RebalanceTimeoutMillis = int32(min(max(m.RebalanceTimeout, 2*(m.SessionTimeout+grace)).Milliseconds(), math.MaxInt32))
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: encode(reportMessage{version, report})}}
	round, err := join.RequestWith(ctx, m.coordinator)
	if err != nil {
		return joined{session: s, err: err}
	}
	if round.MemberID != "" && round.MemberID != s.id {
		s = &session{id: round.MemberID}
	}
	j := joined{session: s, err: kerr.ErrorForCode(round.ErrorCode)}
	if j.err != nil {
		return j
	}
	s.generation.Store(round.Generation)

	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = m.Group, s.id, round.Generation
	sync.ProtocolType, sync.Protocol = kmsg.StringPtr(protocolType), kmsg.StringPtr(protocolName)
	if round.LeaderID == s.id {
		if j.plan, j.err = m.assign(round.Members); j.err != nil {
			return j
		}
		for member, a := range j.plan.Assignments {
			sync.GroupAssignment = append(sync.GroupAssignment,
				kmsg.SyncGroupRequestGroupAssignment{MemberID: member, MemberAssignment: encode(assignmentMessage{version, a})})
		}
	}
	j.asked = time.Now()
	synced, err := sync.RequestWith(ctx, m.coordinator)
	if j.err = err; err == nil {
		j.err = kerr.ErrorForCode(synced.ErrorCode)
	}
	if j.err == nil {
		j.assignment, j.err = decodeAssignment(synced.MemberAssignment)
	}
	return j
}

func (m *member) assign(members []kmsg.JoinGroupResponseMember) (*balance.Plan, error) {
	round := balance.Round{Work: m.Worker.Work(), LastOwner: m.Worker.LastOwner, Delay: m.Delay}
	for _, member := range members {
		report, err := decodeReport(member.MemberID, member.ProtocolMetadata)
		if err != nil {
			return nil, err
		}
		round.Reports = append(round.Reports, report)
	}
	return round.Plan(time.Now()), nil
}
