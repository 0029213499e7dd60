// Package tokens gets credentials that expire, and keeps them until shortly before.
//
// This package is not for users, and may change in any release.
package tokens

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
)

// largestToken is far above any real one.
const largestToken = 1 << 20

// A Source gives a token that is good now.
type Source func(context.Context) (string, error)

// Fixed always gives text.
func Fixed(text string) Source { return func(context.Context) (string, error) { return text, nil } }

// InFile reads a file each time, as it may be rotated.
func InFile(path string) Source {
	return func(context.Context) (string, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("read the OAuth token: %w", err)
		}
		return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), nil
	}
}

// A Grant is a request for a token; with no Form, OAuth's client credentials grant.
type Grant struct {
	URL *url.URL
	// ID and Secret go in a header, unless ID is empty.
	ID, Secret      string
	Scope, Audience string
	// Form has further parameters, such as another grant_type. They are read for each request.
	Form map[string]Source
}

// Source asks the endpoint through client.
func (g Grant) Source(client *http.Client) Source {
	return Cached(func(ctx context.Context) (string, time.Time, error) {
		token, expiry, err := g.fetch(ctx, client)
		if err != nil {
			err = fmt.Errorf("get an OAuth token from %s: %w", g.URL.Redacted(), err)
		}
		return token, expiry, err
	})
}

func (g Grant) fetch(ctx context.Context, client *http.Client) (token string, expiry time.Time, err error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	for key, value := range map[string]string{"scope": g.Scope, "audience": g.Audience} {
		if value != "" {
			form.Set(key, value)
		}
	}
	for key, source := range g.Form {
		value, err := source(ctx)
		if err != nil {
			return "", expiry, err
		}
		form.Set(key, value)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return "", expiry, err
	}
	if g.ID != "" {
		req.SetBasicAuth(g.ID, g.Secret)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return Ask(client, req)
}

// Ask reads the token that an endpoint answers with. It follows no redirect, which would take the secrets along.
func Ask(client *http.Client, req *http.Request) (token string, expiry time.Time, err error) {
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	req.Header.Set("Accept", "application/json")
	resp, err := direct.Do(req)
	if err != nil {
		return "", expiry, err
	}
	defer resp.Body.Close()
	var reply struct {
		Token     string      `json:"access_token"`
		ExpiresIn json.Number `json:"expires_in"`
		Error     string      `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, largestToken)).Decode(&reply) // any other reply has no token
	if resp.StatusCode != http.StatusOK || reply.Token == "" {
		return "", expiry, fmt.Errorf("it answers %d %.40q and no token; check the client's credentials and scope", resp.StatusCode, reply.Error)
	}
	seconds, _ := reply.ExpiresIn.Int64() // without it, a token serves one connection
	return reply.Token, time.Now().Add(time.Duration(seconds) * time.Second), nil
}

// Cached keeps what fetch gives for four fifths of the time until it expires, so
// that a broker which ends sessions at the expiry finds a new one by then.
func Cached[T any](fetch func(context.Context) (T, time.Time, error)) func(context.Context) (T, error) {
	var (
		mu    sync.Mutex
		value T
		until time.Time
	)
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Before(until) {
			return value, nil
		}
		fresh, expiry, err := fetch(ctx)
		if err == nil {
			value, until = fresh, time.Now().Add(time.Until(expiry)/5*4)
		}
		return fresh, err
	}
}
