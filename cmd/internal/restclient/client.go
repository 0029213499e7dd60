// Package restclient calls the REST API of a spoor or Kafka Connect cluster.
package restclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// requestTimeout is above the 90 s after which a worker gives up itself.
	requestTimeout = 100 * time.Second
	// settleTimeout is how long a call is repeated while its cluster rebalances.
	settleTimeout = time.Minute
	largestReply  = 64 << 20
)

// Options say how to reach a cluster.
type Options struct {
	// URL is that of any worker. It may hold a login, which User and Password override.
	URL            string
	User, Password string
	// These are files in PEM. KeyFile may be empty if CertFile has the key too.
	CAFile, CertFile, KeyFile string
}

// A Client calls one cluster.
type Client struct {
	root           string // with no login
	user, password string
	http           *http.Client
}

// New connects to nothing.
func New(opts Options) (*Client, error) {
	address := strings.TrimSpace(opts.URL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// The parser's error would quote the password.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, errors.New("it is not a worker's URL such as http://localhost:8083; in a password, write /, ? and # as %2F, %3F and %23")
	}
	if u.Scheme == "http" && opts.CAFile+opts.CertFile+opts.KeyFile != "" {
		return nil, errors.New("certificates need a URL that begins with https://")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = opts.tls(); err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	c := &Client{user: cmp.Or(opts.User, u.User.Username()), password: cmp.Or(opts.Password, password), http: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		// A redirect would turn a PUT into a GET, which then succeeds.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	u.User = nil
	c.root = strings.TrimRight(u.String(), "/")
	return c, nil
}

func (o Options) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", o.CAFile)
		}
	}
	if o.CertFile+o.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(cmp.Or(o.CertFile, o.KeyFile), cmp.Or(o.KeyFile, o.CertFile))
		if err != nil {
			return nil, fmt.Errorf("read the client's certificate and its key, in PEM with no password: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// String returns the URL, with no login.
func (c *Client) String() string { return c.root }

// An Error is an answer that is no success.
type Error struct {
	// Call is as in "GET http://localhost:8083/connectors".
	Call    string
	Status  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %d %s", e.Call, e.Status, e.Message) }

// StatusOf returns the HTTP status of a call that has failed, or 0 if it got no answer.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// unsettled reports whether the cluster has asked for the call to be repeated.
// Only the text tells that from a name that is taken, or from a real failure.
func unsettled(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains([]int{http.StatusConflict, http.StatusInternalServerError, http.StatusServiceUnavailable}, e.Status) &&
		slices.ContainsFunc([]string{"a rebalance", "worker rebalance", "momentarily", "still starting up"}, func(s string) bool { return strings.Contains(e.Message, s) })
}

// Do sends body as JSON and decodes the reply into result; either may be nil. It
// repeats a call that a rebalance is in the way of.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) (err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for began := time.Now(); ; {
		if err = c.once(ctx, method, path, content, result); !unsettled(err) || time.Since(began) > settleTimeout {
			return err
		}
		select {
		case <-time.After(time.Second / 4):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *Client) once(ctx context.Context, method, path string, content []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.http.Do(request)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; name the authority's certificate with the cacert flag", err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	call := method + " " + c.root + path
	reply, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", call, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return &Error{call, response.StatusCode, explain(response, reply)}
	case result != nil && json.Unmarshal(reply, result) != nil:
		return fmt.Errorf("%s: the reply is not one of Kafka Connect's REST API; check the URL", call)
	}
	return nil
}

func explain(response *http.Response, reply []byte) string {
	var failure struct{ Message string }
	switch location := response.Header.Get("Location"); {
	case response.StatusCode == http.StatusUnauthorized:
		return "the login is missing or wrong"
	case location != "":
		return "it redirects to " + location + "; use that address"
	case json.Unmarshal(reply, &failure) == nil && failure.Message != "":
		return failure.Message
	}
	return http.StatusText(response.StatusCode)
}
