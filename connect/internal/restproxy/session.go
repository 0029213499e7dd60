package restproxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	// patience is how long the proxy may be silent before the status says so.
	patience                 = 3 * time.Second
	firstPause, longestPause = 20 * time.Millisecond, 5 * time.Second
)

// A Session produces to one cluster. It is for one goroutine.
type Session struct {
	client  *Client
	cluster *url.URL
	onWait  func(error)
	// failures counts the requests in a row that brought nothing.
	failures int
}

// Open waits until the proxy has said that it serves a cluster. When it produces, it
// may ignore the cluster in the path, and the trail would point into another.
// onWait hears what the session waits for; nil is nothing.
func (c *Client) Open(ctx context.Context, clusterID string, onWait func(error)) (*Session, error) {
	s := &Session{client: c, cluster: c.base.JoinPath("v3", "clusters", url.PathEscape(clusterID)), onWait: onWait}
	defer onWait(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.cluster.String(), nil)
	for err == nil {
		var refusal *report
		var trouble error
		s.patiently(func() {
			var resp *http.Response
			if resp, trouble = c.do(req.Clone(ctx)); trouble == nil {
				defer resp.Body.Close()
				refusal = readRefusal(resp)
			}
		})
		if trouble == nil {
			switch trouble = refusal.failure(); refusal.verdict() {
			case written:
				s.failures = 0
				return s, nil
			case refused, unfit:
				return nil, fmt.Errorf("ask the REST proxy for cluster %s: %w", clusterID, trouble)
			}
		}
		err = s.pause(ctx, trouble, 0)
	}
	return nil, err
}

// Close ends the connections.
func (s *Session) Close() { s.client.http.CloseIdleConnections() }

// Produce returns nil when the proxy has confirmed each record, which then has its
// Offset, or skip has returned nil for it. Records must have their Partition. skip
// gets those that are refused for a fault of their own, before any later one of
// their key is sent. A proxy that is away is waited for until ctx ends.
func (s *Session) Produce(ctx context.Context, records []kgo.Record, skip func(*kgo.Record, error) error) error {
	defer s.onWait(nil)
	var lanes []*lane
	byTopic := map[string]*lane{}
	for i := range records {
		r := &records[i]
		r.Offset = -1
		if err := checkFit(r); err != nil {
			if err := skip(r, err); err != nil {
				return err
			}
			continue
		}
		l := byTopic[r.Topic]
		if l == nil {
			l = newLane(r.Topic)
			byTopic[r.Topic], lanes = l, append(lanes, l)
		}
		l.pending = append(l.pending, r)
	}
	for len(lanes) > 0 {
		if err := s.exchange(ctx, lanes, skip); err != nil {
			return err
		}
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return len(l.pending) == 0 })
	}
	return nil
}

// exchange makes one request for each lane, and any pause that must follow.
func (s *Session) exchange(ctx context.Context, lanes []*lane, skip func(*kgo.Record, error) error) error {
	s.patiently(func() {
		var g errgroup.Group
		g.SetLimit(mostRequests)
		for _, l := range lanes {
			l.choose()
			g.Go(func() error {
				l.answer = s.client.post(ctx, s.cluster.JoinPath("topics", l.topic, "records"), l.request)
				return nil
			})
		}
		_ = g.Wait() // the answers have the errors
	})
	var reason error
	var least time.Duration
	for _, l := range lanes {
		before := len(l.pending)
		trouble, err := l.settle(skip)
		if err != nil {
			return err
		}
		if len(l.pending) < before {
			s.failures = 0
		}
		if trouble != nil {
			reason = fmt.Errorf("topic %s: %w", l.topic, trouble)
		}
		if l.answer.unsure {
			least = s.client.resendDelay
		}
	}
	if reason == nil {
		s.onWait(nil)
		return nil
	}
	return s.pause(ctx, reason, least)
}

func (s *Session) pause(ctx context.Context, reason error, least time.Duration) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	pause := max(min(firstPause<<min(s.failures, 10), longestPause), least)
	// Each change of the status is a record in Kafka, which one stumble is not worth.
	if s.failures++; s.failures > 2 || pause >= patience {
		s.onWait(fmt.Errorf("the REST proxy at %s does not take records: %w", s.client.base.Host, reason))
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Session) patiently(f func()) {
	told := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(told)
		s.onWait(errors.New("the REST proxy at " + s.client.base.Host + " does not answer; check that it is up, and reaches the brokers"))
	})
	if f(); !timer.Stop() {
		<-told
	}
}
