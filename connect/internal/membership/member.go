// Package membership keeps a worker in its group, through Kafka's group
// coordinator. It carries the messages that package balance makes and reads.
package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	// longestBeat caps the time between heartbeats. A member hears of a rebalance
	// only through one, so a handover waits for it.
	longestBeat  = 250 * time.Millisecond
	retryPause   = 250 * time.Millisecond
	leaveTimeout = 2 * time.Second
	// grace is added to a timeout of the coordinator's to outwait it.
	grace = 3 * time.Second
)

// A Worker is what a member speaks for. No method may wait for a task.
type Worker interface {
	// Report says what it holds, for the round that is about to begin.
	Report() balance.Report
	// Stale says whether the group should hear of a change in that.
	Stale() bool
	// Work is what there is to assign, and LastOwner who has had a part of it.
	Work() balance.Work
	LastOwner(balance.Unit) string
	// Assigned gives it the answer to its last report.
	Assigned(*Assignment)
	// Lost says that the session has ended or is about to. From cut on, nothing may write.
	Lost(cut time.Time)
}

// Config describes a member.
type Config struct {
	Client *kgo.Client
	Group  string
	Worker Worker
	// Changed has the member look at once whether a round is due.
	Changed <-chan struct{}

	SessionTimeout, RebalanceTimeout, HeartbeatInterval time.Duration
	// Delay is how long the work of a member that has left waits for its return.
	Delay time.Duration
	Log   *slog.Logger
}

// A session is one unbroken time in the group, under one member id.
type session struct {
	id string
	// generation is the latest that the member has joined, perhaps with no assignment yet.
	generation atomic.Int32
}

type member struct {
	Config
	coordinator *coordinator
	session     *session
	lease       balance.Lease
	holds       bool          // an assignment
	plan        *balance.Plan // the latest, if this member made it

	refusedSince time.Time // of the joins in a row that other kinds of member have blocked
	warned       time.Time
}

// Run is a member of the group until ctx is done, and then leaves it. It waits
// for brokers that are away, and fails only if it cannot be a member.
func Run(ctx context.Context, cfg Config) error {
	m := &member{
		Config: cfg, coordinator: &coordinator{client: cfg.Client, group: cfg.Group}, session: &session{},
		lease: balance.Lease{SessionTimeout: cfg.SessionTimeout, HeartbeatInterval: cfg.HeartbeatInterval},
	}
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
	case err == nil, errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.MemberIDRequired):
		return nil
	case errors.Is(err, kerr.IllegalGeneration):
		// The coordinator knows the member, so no round has passed without its report.
		return nil
	case errors.Is(err, kerr.UnknownMemberID):
		m.lose(err, time.Now())
		m.session = &session{}
		return nil
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		m.lose(err, time.Now())
		if err := m.outwaitStrangers(ctx); err != nil {
			return err
		}
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("grant the worker Read on the group: %w", err)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("%w; set session.timeout.ms within the broker's range", err)
	case errors.Is(err, errUnreadable), !topiclog.Transient(err):
		return err
	case time.Since(m.warned) > 10*time.Second:
		m.warned = time.Now()
		m.Log.Warn("Waiting for Kafka's group coordinator", "group", m.Group, "error", err)
	}
	if m.holds {
		_ = m.heartbeat(ctx) // joins that fail at once leave no time for one
	}
	select {
	case <-ctx.Done():
	case <-time.After(m.pause(retryPause)):
	}
	return nil
}

func (m *member) lose(cause error, cut time.Time) {
	if m.holds {
		m.Log.Warn("Lost the session with the group; stopping all tasks until it is back", "group", m.Group, "error", cause)
		m.holds = false
		m.Worker.Lost(cut)
	}
}

// pause shortens a wait that would outlast the lease.
func (m *member) pause(d time.Duration) time.Duration {
	if m.holds {
		return min(d, m.HeartbeatInterval, time.Until(m.lease.StopAt())/2+time.Millisecond)
	}
	return d
}

// stay sends heartbeats until the member has to join again, or wants to.
func (m *member) stay(ctx context.Context) error {
	beat := time.NewTimer(m.pause(longestBeat))
	defer beat.Stop()
	for !m.Worker.Stale() && (m.plan == nil || !m.plan.Outdated(m.Worker.Work(), time.Now())) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-m.Changed:
		case <-beat.C:
			if err := m.heartbeat(ctx); err != nil && (!m.holds || !topiclog.Transient(err)) {
				return err
			}
			beat.Reset(m.pause(longestBeat))
		}
	}
	return nil
}

// heartbeat renews the lease, or gives the assignment up if that has run out.
func (m *member) heartbeat(ctx context.Context) error {
	bounded, cancel := context.WithDeadline(ctx, m.lease.StopAt())
	defer cancel()
	sent := time.Now()
	err := m.coordinator.heartbeat(bounded, m.session.id, m.session.generation.Load())
	switch {
	case err == nil, errors.Is(err, kerr.RebalanceInProgress):
		m.lease.Renew(sent)
	case errors.Is(err, kerr.UnknownMemberID):
		m.lose(err, time.Now())
	case ctx.Err() == nil && !time.Now().Before(m.lease.StopAt()):
		m.lose(err, m.lease.CutAt())
	}
	return err
}

// leave hands over at once, where silence would take the session timeout.
func (m *member) leave(ctx context.Context) {
	if m.holds {
		m.Worker.Lost(time.Now())
	}
	if m.session.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.MemberID = m.Group, m.session.id
	req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: m.session.id}}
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
