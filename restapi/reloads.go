package restapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) routeReloads(e *echo.Echo) {
	const route = "/connectors/:name/reloads"
	e.Match(get, route, s.getReloads)
	e.POST(route, s.startReload)
	e.DELETE(route, s.stopReloads)
	e.PUT(route+"/pause", s.pauseReloads(true))
	e.PUT(route+"/resume", s.pauseReloads(false))
}

func (s *Server) getReloads(c echo.Context) error {
	list, err := s.mergeReloads(c, func(task int) (worker.ReloadList, error) {
		return s.worker.Reloads(c.Request().Context(), name(c), task)
	})
	return answer(c, list, err)
}

func (s *Server) stopReloads(c echo.Context) error {
	list, err := s.mergeReloads(c, func(task int) (worker.ReloadList, error) {
		return s.worker.StopReloads(c.Request().Context(), name(c), task, c.QueryParams()["table"])
	})
	return answer(c, list, err)
}

func (s *Server) pauseReloads(paused bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		list, err := s.mergeReloads(c, func(task int) (worker.ReloadList, error) {
			return s.worker.PauseReloads(c.Request().Context(), name(c), task, paused)
		})
		return answer(c, list, err)
	}
}

func (s *Server) mergeReloads(c echo.Context, serve func(task int) (worker.ReloadList, error)) (worker.ReloadList, error) {
	lists, err := eachTask(s, c, serve)
	all := worker.ReloadList{Reloads: []tabular.Reload{}}
	for _, list := range lists {
		all.Reloads = append(all.Reloads, list.Reloads...)
	}
	return all, err
}

func (s *Server) startReload(c echo.Context) error {
	r, err := readReload(c)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	check := func(task int) ([]string, error) { return s.worker.CheckReload(ctx, name(c), task, r) }
	return s.checkThenStart(c, r.Tables, check, func() error {
		list, err := s.mergeReloads(c, func(task int) (worker.ReloadList, error) { return s.worker.StartReload(ctx, name(c), task, r) })
		if err != nil {
			return err
		}
		list.Reloads = slices.DeleteFunc(list.Reloads, func(other tabular.Reload) bool { return other.ID != r.ID })
		return reply(c, http.StatusAccepted, list)
	})
}

// readReload gives the request an id, also in the body that other workers get.
func readReload(c echo.Context) (r tabular.ReloadRequest, err error) {
	const longestID = 200
	var body json.RawMessage
	if err := readBody(c, &body); err != nil {
		return r, err
	}
	// A misspelt "where" would reload every row.
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&r); {
	case err != nil:
		return r, badRequest(`Cannot read the request's body: it takes "tables", a list of names, and perhaps "where", "blocking" and "id" (%v)`, err)
	case len(r.Tables) == 0 || slices.ContainsFunc(r.Tables, func(table string) bool { return strings.TrimSpace(table) == "" }):
		return r, badRequest(`Name the tables, as in {"tables": ["public.item"]}`)
	case len(r.ID) > longestID:
		return r, badRequest("The id may have at most %d bytes", longestID)
	case r.ID == "":
		r.ID = uuid.NewString()
	}
	body, err = json.Marshal(r)
	c.Set(bodyKey, []byte(body))
	return r, err
}
