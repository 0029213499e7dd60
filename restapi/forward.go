package restapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// forwarding passes a request that only the leader can serve on to it.
func (s *Server) forwarding(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		leader, ok := errors.AsType[*worker.NotLeaderError](err)
		if !ok {
			return err
		}
		// As in Connect, the parameter counts the hops, and there are at most two.
		r := c.Request()
		query := r.URL.Query()
		if query.Has("forward") && !flag(c, "forward") {
			return echo.NewHTTPError(http.StatusConflict, "Cannot complete request because of a conflicting operation (e.g. worker rebalance)")
		}
		query.Set("forward", fmt.Sprint(!query.Has("forward")))
		body, _ := c.Get(bodyKey).([]byte)
		resp, err := s.ask(r.Context(), r.Method, leader.URL+r.URL.RawPath+"?"+query.Encode(), r.Header.Get(echo.HeaderAuthorization), body)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode == http.StatusCreated {
			// The leader's own address may be of no use to the caller.
			if location, err := resp.Location(); err == nil {
				c.Response().Header().Set(echo.HeaderLocation, "http://"+r.Host+location.EscapedPath())
			}
		}
		if contentType := resp.Header.Get(echo.HeaderContentType); contentType != "" {
			return c.Stream(resp.StatusCode, contentType, resp.Body)
		}
		return c.NoContent(resp.StatusCode)
	}
}

func (s *Server) ask(ctx context.Context, method, url, authorization string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	if authorization != "" {
		req.Header.Set(echo.HeaderAuthorization, authorization)
	}
	resp, err := s.toLeader.Do(req)
	if err != nil {
		return nil, fmt.Errorf("forward the request to the leader: %w; if it is up, check its rest.advertised.host.name", err)
	}
	return resp, nil
}
