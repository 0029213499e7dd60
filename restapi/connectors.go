package restapi

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/offsets"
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

// shown takes ?mask=true, which Connect does not have.
func (s *Server) shown(c echo.Context, info worker.ConnectorInfo) worker.ConnectorInfo {
	if flag(c, "mask") {
		info.Config = s.worker.Masked(info.Config)
	}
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

// done replies with no body to a call that has succeeded.
func done(c echo.Context, status int, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(status)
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

func (s *Server) getOffsets(c echo.Context) error {
	entries, err := s.worker.Offsets(c.Request().Context(), name(c))
	return answer(c, map[string]any{"offsets": entries}, err)
}

func (s *Server) alterOffsets(c echo.Context) error {
	var body struct {
		Offsets []struct {
			Partition offsets.Partition
			Offset    json.RawMessage
		}
	}
	if err := readBody(c, &body); err != nil {
		return err
	}
	entries := make([]offsets.Entry, len(body.Offsets))
	for i, given := range body.Offsets {
		// Taken for null, an offset that was forgotten would cause a new snapshot.
		if given.Offset == nil {
			return badRequest(`A partition has no "offset"; to remove its offset, write "offset": null`)
		}
		entries[i].Partition = given.Partition
		if err := entries[i].Offset.UnmarshalJSON(given.Offset); err != nil {
			return badRequest("Cannot read the request's body: %v", err)
		}
	}
	return answer(c, offsetsMessage("altered"), s.worker.AlterOffsets(c.Request().Context(), name(c), entries))
}

func (s *Server) resetOffsets(c echo.Context) error {
	return answer(c, offsetsMessage("reset"), s.worker.ResetOffsets(c.Request().Context(), name(c)))
}

// offsetsMessage is Connect's for a connector that leaves its source as it is.
func offsetsMessage(verb string) map[string]string {
	return map[string]string{"message": "The Connect framework-managed offsets for this connector have been " + verb +
		" successfully. However, if this connector manages offsets externally, they will need to be manually " + verb +
		" in the system that the connector uses."}
}
