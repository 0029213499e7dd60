// Package registry talks to a schema registry that has Confluent's API or Apicurio's,
// under the settings of Confluent's client, and reads records in their wire formats.
//
// A consumer of Avro gives the [Decoder.Record] of a [NewDecoder] to package trail. But for
// those two, this package is not for users, and may change in any release.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
)

// A Client asks one registry, at any of its URLs. It is safe for concurrent use,
// and keeps no connection open.
type Client struct {
	servers  []*sr.Client
	current  atomic.Int64 // the one that has answered last
	apicurio *apicurio    // nil for Confluent's API
}

// New takes a configuration that was parsed by a set that includes [Settings]. It
// reads key stores, and connects to nothing.
func New(cfg connect.Config) (*Client, error) {
	if len(urls.Get(cfg)) == 0 {
		return nil, fmt.Errorf("set %s", urls.Name())
	}
	c := &Client{}
	for i, text := range urls.Get(cfg) {
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			// It may hold a password.
			return nil, fmt.Errorf("URL %d of %s must look like http://registry:8081", i+1, urls.Name())
		}
		server, err := newServer(cfg, address)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, server)
	}
	return c, nil
}

func newServer(cfg connect.Config, address *url.URL) (*sr.Client, error) {
	user, err := userOf(cfg, address)
	if err != nil {
		return nil, err
	}
	address.User = nil
	client, err := httpClient(cfg, address.Hostname())
	if err != nil {
		return nil, err
	}
	client.Transport = bounded{client.Transport}
	bearer, pool, err := bearerOf(cfg)
	if err != nil {
		return nil, err
	}
	if user != nil && bearer != nil {
		return nil, fmt.Errorf("there is a user, and %s too; remove one", bearerSource.Name())
	}
	return sr.NewClient(sr.URLs(address.String()), sr.HTTPClient(client), sr.UserAgent("spoor"), sr.PreReq(func(req *http.Request) error {
		complete(req)
		for _, h := range headers.Members(cfg) {
			req.Header.Set(h.Parts[0], h.Value)
		}
		if user != nil {
			password, _ := user.Password()
			req.SetBasicAuth(user.Username(), password)
		}
		if bearer == nil {
			return nil
		}
		for name, value := range map[string]string{"target-sr-cluster": cluster.Get(cfg), "Confluent-Identity-Pool-Id": pool} {
			if value != "" {
				req.Header.Set(name, value)
			}
		}
		text, err := bearer(req.Context())
		req.Header.Set("Authorization", "Bearer "+text)
		return err
	}))
}

// largestAnswer is far above any schema that fits in a registry's own topic.
const largestAnswer = 32 << 20

// bounded ends an answer that is too long, since the library reads each whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, largestAnswer)
	}
	return resp, err
}

func httpClient(cfg connect.Config, host string) (*http.Client, error) {
	secure, err := javatls.NewClientUnder("schema.registry.", tlsKeys.Members(cfg))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout.Get(cfg)}).DialContext, TLSClientConfig: secure(host), DisableKeepAlives: true,
	}
	if proxy := proxyHost.Get(cfg); proxy != "" {
		if proxyPort.Get(cfg) <= 0 {
			return nil, fmt.Errorf("%s needs %s", proxyHost.Name(), proxyPort.Name())
		}
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: net.JoinHostPort(proxy, strconv.FormatInt(proxyPort.Get(cfg), 10))})
	}
	return &http.Client{Transport: transport, Timeout: connectTimeout.Get(cfg) + readTimeout.Get(cfg)}, nil
}

// Ask calls f with the client of one URL after another, until the registry answers.
// If it does not, the error is a [connect.TransientError]; a refusal wraps the
// [sr.ResponseError].
func (c *Client) Ask(ctx context.Context, f func(*sr.Client) error) (err error) {
	first := int(c.current.Load())
	for i := range c.servers {
		at := (first + i) % len(c.servers)
		err = f(c.servers[at])
		refusal, answered := errors.AsType[*sr.ResponseError](err)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			return fmt.Errorf("the answer is longer than %d MB; check that the URL is that of a schema registry", largestAnswer>>20)
		}
		if err == nil || answered && !passes(refusal.StatusCode) {
			c.current.Store(int64(at))
			return explain(err, refusal)
		}
		err = explain(err, refusal)
	}
	return &connect.TransientError{Err: fmt.Errorf("the schema registry does not answer: %w", err), MaxRetries: -1, MaxWait: 10 * time.Second}
}

func passes(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// A refusal keeps the registry's words short, since they may hold whole schemas.
type refusal struct{ *sr.ResponseError }

func (r refusal) Unwrap() error { return r.ResponseError }

func (r refusal) Error() string {
	text := fmt.Sprintf("the schema registry answers %d to %s %s: %.600q", r.StatusCode, r.Method, r.URL, cmp.Or(r.Message, string(r.Raw)))
	if r.StatusCode == http.StatusUnauthorized || r.StatusCode == http.StatusForbidden {
		text += "; check the basic.auth.* or bearer.auth.* settings, and the user's rights on the subject"
	}
	return text
}

func explain(err error, answer *sr.ResponseError) error {
	if answer != nil {
		return refusal{answer}
	}
	return err
}
