package registry

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// A request is one that the library has no method for. With a body, it is a POST.
type request struct {
	path   string
	query  url.Values
	header http.Header
	body   string
}

type requestKey struct{}

// call decodes the answer into a value, or gives it as it is to a *[]byte.
func (c *Client) call(ctx context.Context, r request, into any) error {
	method := http.MethodGet
	if r.body != "" {
		method = http.MethodPost
	}
	return c.Ask(ctx, func(server *sr.Client) error {
		return server.Do(context.WithValue(ctx, requestKey{}, r), method, r.path, nil, into)
	})
}

// complete adds the parts of a [request] that the library does not take.
func complete(req *http.Request) {
	r, ok := req.Context().Value(requestKey{}).(request)
	if !ok {
		return
	}
	req.URL.RawQuery = r.query.Encode()
	maps.Copy(req.Header, r.header)
	req.Header.Set("Accept", "application/json, */*")
	if req.Header.Set("Content-Type", "application/json"); r.body != "" {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(r.body)), nil }
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(r.body)), int64(len(r.body))
	}
}

func asJSON(object map[string]any) string {
	text, _ := json.Marshal(object) // of strings, it cannot fail
	return string(text)
}
