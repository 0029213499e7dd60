package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

var (
	postURL     = advanced.String("notification.http.url").Doc("Where the channel `http` posts each notification, as JSON.")
	postTimeout = advanced.Millis("notification.http.timeout.ms", connect.Int, 1).Default("5000").Doc("How long one attempt may take.")
	postRetries = advanced.Int("notification.http.retries", connect.Int, 0, math.MaxInt32).Default("2").
			Doc("How often a notification is tried again before it is dropped; at least 3 times for the last of a snapshot.")
	postInside = advanced.Bool("notification.http.allow.private.networks").Default("false").
			Doc("Lets that URL lead to a loopback, private or link-local address.")
)

const (
	mostPosts, mostPostBytes = 1024, 8 << 20
	postPause                = 100 * time.Millisecond
	// postGrace is how long what is queued may hold up the end of a task.
	postGrace = 2 * time.Second
)

var errInside = errors.New("its address is not public; to allow that, set notification.http.allow.private.networks=true")

// checkPostURL leaves the URL out of its errors: that of a webhook is a secret.
func checkPostURL(cfg connect.Config) error {
	address, err := url.Parse(postURL.Get(cfg))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return fmt.Errorf("it must be an http: or https: URL when %s has http", notificationChannels.Name())
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && !isPublic(ip) && !postInside.Get(cfg) {
		return errInside
	}
	return nil
}

func isPublic(ip netip.Addr) bool {
	// Package netip takes these for global, though they are not.
	unrouted := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fec0::/10")}
	ip = ip.Unmap().WithZone("")
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(unrouted, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// A poster sends notifications in their order, apart from the task, which an endpoint
// must not hold up.
type poster struct {
	cfg    connect.Config
	log    *slog.Logger
	client *http.Client

	queue  chan post
	queued atomic.Int64 // bytes
	cancel context.CancelFunc
	done   chan struct{}
}

type post struct {
	kind string
	body []byte
}

func startPoster(cfg connect.Config, log *slog.Logger) *poster {
	// The address is judged as it is dialled, since a name may resolve otherwise each time.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); !postInside.Get(cfg) && (err != nil || !isPublic(to.Addr())) {
			return errInside
		}
		return nil
	}}
	ctx, cancel := context.WithCancel(context.Background())
	p := &poster{cfg: cfg, log: log, queue: make(chan post, mostPosts), cancel: cancel, done: make(chan struct{}), client: &http.Client{
		Timeout: postTimeout.Get(cfg), Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	go func() {
		defer close(p.done)
		for next := range p.queue {
			if err := p.deliver(ctx, next); err != nil {
				log.Warn("Dropped a notification to "+postURL.Name(), "type", next.kind, "error", err)
			}
			p.queued.Add(-int64(len(next.body)))
		}
	}()
	return p
}

// add has the members of Debezium's class, and not those of its records.
func (p *poster) add(n Notification, connector string, at time.Time) {
	data := map[string]string{"connector_name": connector}
	for pair := range slices.Chunk(n.Data, 2) {
		data[pair[0]] = pair[1]
	}
	body, _ := json.Marshal(map[string]any{ // texts cannot fail
		"id": n.ID, "aggregateType": n.Aggregate, "type": n.Type, "additionalData": data, "timestamp": at.UnixMilli(),
	})
	if len(p.queue) == mostPosts || p.queued.Load() > mostPostBytes {
		p.log.Warn("Dropped a notification to "+postURL.Name(), "type", n.Type, "error", "the endpoint is too far behind")
		return
	}
	p.queued.Add(int64(len(body)))
	p.queue <- post{n.Type, body}
}

func (p *poster) deliver(ctx context.Context, next post) error {
	retries := postRetries.Get(p.cfg)
	if slices.Contains([]string{"COMPLETED", "ABORTED", "SKIPPED"}, next.kind) {
		retries = max(retries, 3)
	}
	for ; ; retries-- {
		err := p.attempt(ctx, next.body)
		if err == nil || retries == 0 || errors.Is(err, errInside) {
			return err
		}
		select {
		case <-time.After(postPause):
		case <-ctx.Done():
			return err
		}
	}
}

func (p *poster) attempt(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, postURL.Get(p.cfg), bytes.NewReader(body))
	if err != nil {
		return errors.New("it is no URL")
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := p.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answers %d", resp.StatusCode)
	}
	return nil
}

func (p *poster) stop(grace time.Duration) {
	close(p.queue)
	defer p.cancel()
	defer time.AfterFunc(grace, p.cancel).Stop()
	<-p.done
}
