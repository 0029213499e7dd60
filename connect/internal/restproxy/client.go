// Package restproxy produces records through version 3 of the API of Confluent's
// REST Proxy.
//
//	client.go    connections and logins
//	wire.go      one request, and its reports
//	verdict.go   what a report means
//	lane.go      which records of a topic may share a request
//	session.go   requests, resends and waits, until each record has its verdict
package restproxy

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/tokens"
)

const (
	connectTimeout = 10 * time.Second
	// idleTimeout is below the proxy's 30 s. A request on a connection that the
	// proxy is closing has an unknown outcome.
	idleTimeout  = 20 * time.Second
	mostRequests = 8 // at once, each for a topic of its own
)

// A Client knows how to reach a proxy.
type Client struct {
	base        *url.URL
	http        *http.Client
	login       tokens.Source // of the Authorization header; may be nil
	resendDelay time.Duration
}

// New takes a configuration that was parsed by a set that includes [Settings], and
// has a [URL]. It reads key stores, and connects to nothing.
func New(cfg connect.Config) (*Client, error) {
	base, err := url.Parse(URL.Get(cfg))
	if err != nil {
		return nil, err
	}
	secure, err := javatls.NewClientUnder(prefix, tlsKeys.Members(cfg))
	if err != nil {
		return nil, err
	}
	clientFor := func(address *url.URL) *http.Client {
		return &http.Client{
			Timeout:       timeout.Get(cfg),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: secure(address.Hostname()),
				TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: mostRequests,
			},
		}
	}
	login, err := loginOf(cfg, clientFor)
	if err != nil {
		return nil, err
	}
	return &Client{base: base, http: clientFor(base), login: login, resendDelay: resendDelay.Get(cfg)}, nil
}

func loginOf(cfg connect.Config, clientFor func(*url.URL) *http.Client) (tokens.Source, error) {
	user, bearer := userInfo.Get(cfg), token.Get(cfg)
	oauth := tokenURL.Get(cfg)+clientID.Get(cfg)+clientSecret.Get(cfg)+scope.Get(cfg) != ""
	switch {
	case user != "" && bearer != "", oauth && user+bearer != "":
		return nil, fmt.Errorf("set only one of %s, %s and OAuth's %s", userInfo.Name(), token.Name(), tokenURL.Name())
	case user != "" && !strings.Contains(user, ":"):
		return nil, errors.New(userInfo.Name() + " must be USER:PASSWORD")
	case user != "":
		return tokens.Fixed("Basic " + base64.StdEncoding.EncodeToString([]byte(user))), nil
	case bearer != "":
		return tokens.Fixed("Bearer " + bearer), nil
	case !oauth:
		return nil, nil
	}
	endpoint, err := url.Parse(tokenURL.Get(cfg))
	if err != nil || endpoint.Host == "" || clientID.Get(cfg) == "" || clientSecret.Get(cfg) == "" {
		return nil, fmt.Errorf("OAuth needs %s, %s and %s", tokenURL.Name(), clientID.Name(), clientSecret.Name())
	}
	granted := tokens.Grant{URL: endpoint, ID: clientID.Get(cfg), Secret: clientSecret.Get(cfg), Scope: scope.Get(cfg)}.Source(clientFor(endpoint))
	return func(ctx context.Context) (string, error) {
		text, err := granted(ctx)
		return "Bearer " + text, err
	}, nil
}

func (c *Client) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "spoor")
	if c.login != nil {
		header, err := c.login(req.Context())
		if err != nil {
			return nil, err
		}
		req.Header.Set("Authorization", header)
	}
	return c.http.Do(req)
}
