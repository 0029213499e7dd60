package restapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

const (
	progressRoute = "/overview/progress"
	// peerPatience is how long one worker may hold up the overview.
	peerPatience = 2 * time.Second
)

func (s *Server) routeOverview(e *echo.Echo) {
	e.Match(get, "/overview", s.getOverview)
	e.Match(get, progressRoute, func(c echo.Context) error { return reply(c, http.StatusOK, s.worker.Progress()) })
	e.Match(get, "/kafka", func(c echo.Context) error {
		connection, err := s.worker.Kafka(c.Request().Context())
		return answer(c, connection, err)
	})
}

// getOverview makes one call to each other worker, however many tasks that has.
func (s *Server) getOverview(c echo.Context) error {
	r := c.Request()
	overview, err := s.worker.Overview(r.Context())
	if err != nil {
		return err
	}
	var asking sync.WaitGroup
	progress := make([][]worker.TaskProgress, len(overview.Workers))
	for i, peer := range overview.Workers {
		if peer.URL == "" {
			continue
		}
		asking.Go(func() {
			if err := s.askForProgress(r, peer.URL, &progress[i]); err != nil {
				overview.Workers[i].Error = err.Error()
			}
		})
	}
	asking.Wait()
	for i, peer := range overview.Workers {
		overview.Add(peer.ID, progress[i])
	}
	return reply(c, http.StatusOK, struct {
		Version string `json:"version"`
		worker.Overview
	}{s.version(), overview})
}

func (s *Server) askForProgress(r *http.Request, url string, progress *[]worker.TaskProgress) error {
	ctx, cancel := context.WithTimeout(r.Context(), peerPatience)
	defer cancel()
	resp, err := s.ask(ctx, http.MethodGet, url+progressRoute, loginOf(r), nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("it has answered %s; give all workers the same version and users", resp.Status)
	}
	return json.NewDecoder(io.LimitReader(resp.Body, largestAnswer)).Decode(progress)
}
