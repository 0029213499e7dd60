package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/kafka/internal/login"
)

// refusalPause keeps a wrong password from flooding the brokers. It is short,
// since a broker's other requests wait behind a new connection.
const refusalPause = time.Second

// A Watch follows the logins of the clients that share some options.
type Watch struct {
	// Reread, if set, gives the properties with their secrets resolved afresh. It
	// is asked before the first connection, and after each that was refused.
	Reread func() (map[string]string, error)
	// Tell, if set, hears why connections are refused, and nil when they no longer
	// are. It must not block.
	Tell func(refusal error)
}

// credentials are what a connection is secured with. Either may be nil.
type credentials struct {
	tls       javatls.Client
	mechanism sasl.Mechanism
}

func readCredentials(cfg connect.Config) (c credentials, err error) {
	if strings.HasSuffix(securityProtocol.Get(cfg), "SSL") {
		c.tls, err = javatls.NewClient(cfg)
	}
	if err == nil && strings.HasPrefix(securityProtocol.Get(cfg), "SASL") {
		c.mechanism, err = login.New(cfg)
	}
	return c, err
}

// A guard opens connections, and reads its credentials again once they are refused.
type guard struct {
	Watch
	cfg           connect.Config
	timeout       time.Duration
	mechanismName string

	mu        sync.Mutex
	current   credentials
	stale     bool
	refusedAt time.Time
	told      string
}

var (
	_ kgo.HookBrokerConnect = (*guard)(nil)
	_ sasl.Mechanism        = (*guard)(nil)
)

func securityOptions(cfg connect.Config, timeout time.Duration, watch Watch) ([]kgo.Opt, error) {
	if securityProtocol.Get(cfg) == "PLAINTEXT" {
		return nil, nil
	}
	c, err := readCredentials(cfg)
	if err != nil {
		return nil, err
	}
	g := &guard{Watch: watch, cfg: cfg, timeout: timeout, current: c, stale: watch.Reread != nil}
	opts := []kgo.Opt{kgo.Dialer(g.dial), kgo.WithHooks(g)}
	if c.mechanism != nil {
		g.mechanismName = c.mechanism.Name()
		opts = append(opts, kgo.SASL(g))
	}
	return opts, nil
}

// A refusal is a failure to connect that other credentials might cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func (g *guard) credentials() (credentials, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.stale {
		return g.current, nil
	}
	cfg := g.cfg
	if g.Reread != nil {
		props, err := g.Reread()
		if err != nil {
			return credentials{}, refusal{err}
		}
		var problems []connect.Problem
		if cfg, problems = Common.Parse(props); connect.Failure(problems) != nil {
			return credentials{}, refusal{connect.Failure(problems)}
		}
	}
	c, err := readCredentials(cfg)
	if err == nil && (securityProtocol.Get(cfg) != securityProtocol.Get(g.cfg) || c.mechanism != nil && c.mechanism.Name() != g.mechanismName) {
		err = errors.New("security.protocol or sasl.mechanism has changed, which takes a restart")
	}
	if err != nil {
		return credentials{}, refusal{err}
	}
	g.current, g.stale = c, false
	return c, nil
}

func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	g.mu.Lock()
	pause := time.Until(g.refusedAt.Add(refusalPause))
	g.mu.Unlock()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c, err := g.credentials()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		// Else the kernel goes on sending what a closed client has written, and a record of a
		// worker that was cut off lands after those of its successor.
		_ = tcp.SetLinger(0) // it fails only on a connection that is closed
	}
	if err != nil || c.tls == nil {
		return conn, err
	}
	host, _, _ := net.SplitHostPort(address)
	secured := tls.Client(conn, c.tls(host))
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		if err = explainTLS(err); !errors.As(err, new(refusal)) {
			err = fmt.Errorf("begin TLS with %s; if the broker is up, check that security.protocol is that of its listener: %w", address, err)
		}
		return nil, err
	}
	return explainedConn{secured}, nil
}

// An explainedConn is needed because under TLS 1.3 the verdict on a client's
// certificate comes only with the first read.
type explainedConn struct{ net.Conn }

func (c explainedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		err = explainTLS(err)
	}
	return n, err
}

func explainTLS(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return refusal{err}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return refusal{fmt.Errorf("the broker ends TLS with %q; check that ssl.keystore.location has a client certificate that it trusts, and ssl.enabled.protocols", op.Err.Error())}
	}
	return err
}

func (g *guard) Name() string { return g.mechanismName }

func (g *guard) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	c, err := g.credentials()
	if err != nil {
		return nil, nil, err
	}
	session, first, err := c.mechanism.Authenticate(ctx, host)
	if err != nil && ctx.Err() == nil {
		err = refusal{err}
	}
	return session, first, err
}

// OnBrokerConnect sees every failed login, also those that the client retries in silence.
func (g *guard) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	address := net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port))
	switch {
	case err == nil:
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		err = fmt.Errorf("broker %s rejects the %s login; check the user and the password, or other credentials, in sasl.jaas.config: %w", address, g.mechanismName, err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		err = fmt.Errorf("broker %s offers no %s login; check sasl.mechanism and security.protocol: %w", address, g.mechanismName, err)
	case errors.As(err, new(refusal)):
		err = fmt.Errorf("connect to broker %s: %w", address, err)
	default:
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	text := ""
	if err != nil {
		text, g.stale, g.refusedAt = err.Error(), true, time.Now()
	}
	if text != g.told && g.Tell != nil {
		g.told = text
		g.Tell(err)
	}
}
