package restapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// unreachedPatience is how long a request is tried again whose worker takes no
// connection. One that has just stopped is replaced by then.
const unreachedPatience = 3 * time.Second

var errRebalancing = echo.NewHTTPError(http.StatusConflict, "Cannot complete request because of a conflicting operation (e.g. worker rebalance)")

// forwarding passes a request that only another worker can serve on to that.
func (s *Server) forwarding(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		for began := time.Now(); ; {
			err := next(c)
			elsewhere, ok := errors.AsType[*worker.ElsewhereError](err)
			if !ok {
				return err
			}
			err = s.forward(c, elsewhere)
			if !isUnreached(err) || time.Since(began) > unreachedPatience {
				return err
			}
			select {
			case <-time.After(unreachedPatience / 20):
			case <-c.Request().Context().Done():
				return err
			}
		}
	}
}

func (s *Server) forward(c echo.Context, to *worker.ElsewhereError) error {
	// As in Connect, the parameter counts the hops, and there are at most two.
	r := c.Request()
	query := r.URL.Query()
	if query.Has("forward") && !flag(c, "forward") {
		return errRebalancing
	}
	query.Set("forward", fmt.Sprint(!query.Has("forward")))
	header := http.Header{}
	for _, key := range []string{echo.HeaderAuthorization, signatureHeader, algorithmHeader} {
		if value := r.Header.Get(key); value != "" {
			header.Set(key, value)
		}
	}
	ctx, cancel := to.WhilePresent(r.Context())
	defer cancel()
	body, _ := c.Get(bodyKey).([]byte)
	resp, err := s.ask(ctx, r.Method, to.URL+r.URL.RawPath+"?"+query.Encode(), header, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusCreated {
		// The leader's own address may be of no use to the caller.
		if location, err := resp.Location(); err == nil {
			c.Response().Header().Set(echo.HeaderLocation, origin(r)+location.EscapedPath())
		}
	}
	if contentType := resp.Header.Get(echo.HeaderContentType); contentType != "" {
		return c.Stream(resp.StatusCode, contentType, resp.Body)
	}
	return c.NoContent(resp.StatusCode)
}

func (s *Server) ask(ctx context.Context, method, url string, header http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	req.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	resp, err := s.peers.Do(req)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, worker.ErrConflict) {
		return nil, cause
	}
	if err != nil {
		return nil, fmt.Errorf("reach another worker: %w; if it is up, check its rest.advertised.host.name", err)
	}
	return resp, nil
}

// isUnreached reports whether a call has failed before the other worker heard of it.
func isUnreached(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}
