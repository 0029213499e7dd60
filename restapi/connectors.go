package restapi

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) listConnectors(c echo.Context) error {
	all, err := s.worker.Connectors(c.Request().Context())
	expand, expanded := c.QueryParams()["expand"]
	if !expanded {
		names := []string{}
		for _, l := range all {
			names = append(names, l.Info.Name)
		}
		return answer(c, names, err)
	}
	byName := map[string]map[string]any{}
	for _, l := range all {
		parts := map[string]any{}
		if slices.Contains(expand, "status") {
			if l.Status == nil {
				continue
			}
			parts["status"] = l.Status
		}
		if slices.Contains(expand, "info") {
			parts["info"] = s.shown(c, l.Info)
		}
		byName[l.Info.Name] = parts
	}
	return answer(c, byName, err)
}

func (s *Server) createConnector(c echo.Context) error {
	var body createRequest
	if err := readBody(c, &body); err != nil {
		return err
	}
	connector, err := body.connector()
	if err != nil {
		return badRequest("Cannot read the request's body: %v", err)
	}
	info, err := s.worker.Create(c.Request().Context(), connector.Name, connector.Config, connector.InitialState)
	if err != nil {
		return err
	}
	return created(c, s.shown(c, info))
}

// masked takes ?mask=true, which Connect does not have.
func (s *Server) masked(c echo.Context, config map[string]string) map[string]string {
	if flag(c, "mask") {
		return s.worker.Masked(config)
	}
	return config
}

func (s *Server) shown(c echo.Context, info worker.ConnectorInfo) worker.ConnectorInfo {
	info.Config = s.masked(c, info.Config)
	return info
}

func created(c echo.Context, info worker.ConnectorInfo) error {
	c.Response().Header().Set(echo.HeaderLocation, origin(c.Request())+"/connectors/"+url.PathEscape(info.Name))
	return reply(c, http.StatusCreated, info)
}

func (s *Server) getConnector(c echo.Context) error {
	info, err := s.worker.Connector(c.Request().Context(), name(c))
	return answer(c, s.shown(c, info), err)
}

func (s *Server) getConfig(c echo.Context) error {
	info, err := s.worker.Connector(c.Request().Context(), name(c))
	return answer(c, s.shown(c, info).Config, err)
}

func (s *Server) putConfig(c echo.Context) error {
	config, err := readConfig(c)
	if err != nil {
		return err
	}
	info, isNew, err := s.worker.Put(c.Request().Context(), name(c), config)
	if err == nil && isNew {
		return created(c, s.shown(c, info))
	}
	return answer(c, s.shown(c, info), err)
}

func (s *Server) patchConfig(c echo.Context) error {
	var p patch
	if err := readBody(c, &p); err != nil {
		return err
	}
	info, err := s.worker.Patch(c.Request().Context(), name(c), p)
	return answer(c, s.shown(c, info), err)
}

func (s *Server) getStatus(c echo.Context) error {
	status, err := s.worker.Status(c.Request().Context(), name(c))
	return answer(c, status, err)
}

func (s *Server) setState(state worker.State, status int) echo.HandlerFunc {
	return func(c echo.Context) error {
		return done(c, status, s.worker.SetState(c.Request().Context(), name(c), state))
	}
}

func (s *Server) restart(c echo.Context) error {
	opts := worker.RestartOptions{IncludeTasks: flag(c, "includeTasks"), OnlyFailed: flag(c, "onlyFailed")}
	status, err := s.worker.Restart(c.Request().Context(), name(c), opts)
	if err == nil && status != nil {
		return reply(c, http.StatusAccepted, status)
	}
	return done(c, http.StatusNoContent, err)
}

func (s *Server) getTasks(c echo.Context) error {
	tasks, err := s.worker.Tasks(c.Request().Context(), name(c))
	for i := range tasks {
		tasks[i].Config = s.masked(c, tasks[i].Config)
	}
	return answer(c, tasks, err)
}

func taskNumber(c echo.Context) (int, error) {
	n, err := strconv.ParseInt(c.Param("task"), 10, 32)
	if err != nil {
		return 0, echo.ErrNotFound
	}
	return int(n), nil
}

func (s *Server) getTaskStatus(c echo.Context) error {
	task, err := taskNumber(c)
	if err != nil {
		return err
	}
	status, err := s.worker.TaskStatus(c.Request().Context(), name(c), task)
	return answer(c, status, err)
}

func (s *Server) restartTask(c echo.Context) error {
	task, err := taskNumber(c)
	if err != nil {
		return err
	}
	return done(c, http.StatusNoContent, s.worker.RestartTask(c.Request().Context(), name(c), task))
}

func (s *Server) getTopics(c echo.Context) error {
	topics, err := s.worker.Topics(c.Request().Context(), name(c))
	return answer(c, map[string]map[string][]string{name(c): {"topics": topics}}, err)
}

func (s *Server) resetTopics(c echo.Context) error {
	return done(c, http.StatusAccepted, s.worker.ResetTopics(c.Request().Context(), name(c)))
}

// deleteConnector takes ?purge=true, which Connect does not have. Whoever misspells
// the value must not lose the configuration that a purge needs.
func (s *Server) deleteConnector(c echo.Context) error {
	ctx := c.Request().Context()
	switch {
	case flag(c, "purge"):
		purge, err := s.worker.Purge(ctx, name(c))
		return answer(c, purge, err)
	case c.QueryParams().Has("purge") && !strings.EqualFold(c.QueryParam("purge"), "false"):
		return badRequest("purge must be true or false")
	}
	return done(c, http.StatusNoContent, s.worker.Delete(ctx, name(c)))
}
