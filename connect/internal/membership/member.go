// Package membership keeps a worker in its group, through Kafka's group
// coordinator, and tells it whether it leads.
package membership

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	retryPause   = 250 * time.Millisecond
	leaveTimeout = 2 * time.Second
	// grace is added to a timeout of the coordinator's to outwait it.
	grace = 3 * time.Second
)

// An Assignment is a member's part in one generation of the group.
type Assignment struct {
	Generation int32
	Leads      bool
	LeaderURL  string

	member      string
	coordinator *coordinator
}

// Config describes a member.
type Config struct {
	Client *kgo.Client
	Group  string
	// URL is where the other members reach this one's REST API.
	URL string

	SessionTimeout, RebalanceTimeout, HeartbeatInterval time.Duration

	// Assigned is called after each rebalance. It stops what the member no
	// longer has before it returns.
	Assigned func(Assignment)
	// Lost is called when the session has ended or is about to. It stops all
	// work before it returns, and the member joins again only then.
	Lost func()
	Log  *slog.Logger
}

type member struct {
	Config
	coordinator *coordinator
	id          string
	// held is the latest assignment, which is good until lease; nil if none is.
	held  *Assignment
	lease time.Time

	refusedSince time.Time // of the joins in a row that other kinds of member have blocked
	warned       time.Time
}

// Run is a member of the group until ctx is done, and then leaves it. It waits
// for brokers that are away, and fails only if it cannot be a member.
func Run(ctx context.Context, cfg Config) error {
	m := &member{Config: cfg, coordinator: &coordinator{client: cfg.Client, group: cfg.Group}}
	defer m.leave(ctx)
	for {
		err := m.rebalance(ctx)
		if err == nil {
			err = m.stay(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err := m.recover(ctx, err); err != nil {
			return fmt.Errorf("join group %s: %w", m.Group, err)
		}
	}
}

// recover prepares the next join, unless err rules it out.
func (m *member) recover(ctx context.Context, err error) error {
	if !errors.Is(err, kerr.InconsistentGroupProtocol) {
		m.refusedSince = time.Time{}
	}
	switch {
	case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.MemberIDRequired):
		return nil
	case errors.Is(err, kerr.UnknownMemberID):
		m.lose(err)
		m.id = ""
		return nil
	case errors.Is(err, kerr.IllegalGeneration):
		m.lose(err)
		return nil
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		m.lose(err)
		if err := m.outwaitStrangers(ctx); err != nil {
			return err
		}
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("%w; set session.timeout.ms within the broker's range", err)
	case errors.Is(err, errUnreadable), !topiclog.Transient(err):
		return err
	case time.Since(m.warned) > 10*time.Second:
		m.warned = time.Now()
		m.Log.Warn("Waiting for Kafka's group coordinator", "group", m.Group, "error", err)
	}
	select {
	case <-ctx.Done():
	case <-time.After(retryPause):
	}
	return nil
}

func (m *member) lose(cause error) {
	if m.held != nil {
		m.Log.Warn("Lost the session with the group; stopping all tasks until it is back", "group", m.Group, "error", cause)
		m.held = nil
		m.Lost()
	}
}

// renew counts the lease from when a request was sent, and ends it early, so
// that tasks have time to stop before the coordinator can give them away.
func (m *member) renew(sent time.Time) {
	m.lease = sent.Add(m.SessionTimeout - min(m.HeartbeatInterval, (m.SessionTimeout-m.HeartbeatInterval)/2))
}

// stay sends heartbeats until the member has to join again.
func (m *member) stay(ctx context.Context) error {
	for pause := m.HeartbeatInterval; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause, time.Until(m.lease)/2+time.Millisecond)):
		}
		switch err := m.heartbeat(ctx); {
		case err == nil:
			pause = m.HeartbeatInterval
		case m.held == nil || !topiclog.Transient(err):
			return err
		default:
			pause = retryPause
		}
	}
}

// heartbeat renews the lease, or gives the assignment up if that has run out.
func (m *member) heartbeat(ctx context.Context) error {
	bounded, cancel := context.WithDeadline(ctx, m.lease)
	defer cancel()
	sent := time.Now()
	err := m.coordinator.heartbeat(bounded, m.id, m.held.Generation)
	if err == nil || errors.Is(err, kerr.RebalanceInProgress) {
		m.renew(sent)
	} else if ctx.Err() == nil && !time.Now().Before(m.lease) {
		m.lose(err)
	}
	return err
}

func (c *coordinator) heartbeat(ctx context.Context, member string, generation int32) error {
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.MemberID, req.Generation = c.group, member, generation
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

// Holds asks the coordinator whether the assignment is still the latest. A
// member that was frozen cannot tell by itself.
func (a Assignment) Holds(ctx context.Context) bool {
	err := a.coordinator.heartbeat(ctx, a.member, a.Generation)
	return err == nil || errors.Is(err, kerr.RebalanceInProgress)
}

type joined struct {
	id         string
	assignment Assignment
	at         time.Time // when the assignment came, and the session began anew
	err        error
}

// rebalance joins the next generation. That can take as long as a dead
// member's session, so heartbeats keep the present assignment alive meanwhile.
func (m *member) rebalance(ctx context.Context) error {
	meta := metadata{Version: version, URL: m.URL}
	if m.held != nil && m.held.Leads {
		meta.Led = m.held.Generation
	}
	done := make(chan joined, 1)
	go func(id string) { done <- m.join(ctx, id, meta) }(m.id)
	for {
		var beat <-chan time.Time
		if m.held != nil {
			beat = time.After(min(m.HeartbeatInterval, time.Until(m.lease)/2+time.Millisecond))
		}
		select {
		case <-beat:
			_ = m.heartbeat(ctx) // the join reports whatever is wrong
		case j := <-done:
			m.id = j.id
			if j.err != nil {
				if ctx.Err() == nil && !time.Now().Before(m.lease) {
					m.lose(j.err)
				}
				return j.err
			}
			// The assignment may have waited while tasks stopped, with no heartbeats.
			if m.renew(j.at); !time.Now().Before(m.lease) {
				m.lose(context.DeadlineExceeded)
				return kerr.RebalanceInProgress
			}
			m.held, m.refusedSince, m.warned = &j.assignment, time.Time{}, time.Time{}
			m.Assigned(j.assignment)
			return nil
		}
	}
}

// join runs beside the member's goroutine, and so reads only what never changes.
func (m *member) join(ctx context.Context, id string, meta metadata) joined {
	ctx, cancel := context.WithTimeout(ctx, 2*m.RebalanceTimeout+grace)
	defer cancel()
	data, _ := json.Marshal(meta)
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.MemberID, join.ProtocolType = m.Group, id, protocolType
	join.SessionTimeoutMillis = int32(m.SessionTimeout.Milliseconds())
	join.RebalanceTimeoutMillis = int32(m.RebalanceTimeout.Milliseconds())
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: data}}
	round, err := join.RequestWith(ctx, m.coordinator)
	if err != nil {
		return joined{id: id, err: err}
	}
	if round.MemberID != "" {
		id = round.MemberID
	}
	if err := kerr.ErrorForCode(round.ErrorCode); err != nil {
		return joined{id: id, err: err}
	}

	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = m.Group, id, round.Generation
	sync.ProtocolType, sync.Protocol = kmsg.StringPtr(protocolType), kmsg.StringPtr(protocolName)
	if round.LeaderID == id {
		sync.GroupAssignment = assign(id, round.Members)
	}
	synced, err := sync.RequestWith(ctx, m.coordinator)
	if err == nil {
		err = kerr.ErrorForCode(synced.ErrorCode)
	}
	if err != nil {
		return joined{id: id, err: err}
	}
	a, err := decodeAssignment(synced.MemberAssignment)
	return joined{id, Assignment{round.Generation, a.Leader == id, a.LeaderURL, id, m.coordinator}, time.Now(), err}
}

// leave hands over at once, where silence would take the session timeout.
func (m *member) leave(ctx context.Context) {
	if m.held != nil {
		m.Lost()
	}
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.MemberID = m.Group, m.id
	req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.id}}
	err := topiclog.Retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, m.coordinator)
		if err == nil && kerr.IsRetriable(errorOf(resp)) {
			return errorOf(resp)
		}
		return err
	})
	if err != nil {
		m.Log.Warn("Cannot leave the group; a successor has to wait for the session timeout", "group", m.Group, "error", err)
	}
}
