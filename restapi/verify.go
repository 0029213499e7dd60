package restapi

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) routeVerify(e *echo.Echo) {
	const route = "/connectors/:name/verify"
	e.POST(route, s.startVerification)
	e.Match(get, route, func(c echo.Context) error {
		c.Request().Method = http.MethodGet // the answers of other workers are needed for HEAD too
		return s.verifications(c, http.StatusOK, func(task int) (worker.Verification, error) {
			return s.worker.Verification(c.Request().Context(), name(c), task)
		})
	})
	e.DELETE(route, func(c echo.Context) error {
		return s.verifications(c, http.StatusOK, func(task int) (worker.Verification, error) {
			return s.worker.CancelVerification(c.Request().Context(), name(c), task)
		})
	})
}

func (s *Server) verifications(c echo.Context, status int, serve func(task int) (worker.Verification, error)) error {
	tasks, err := eachTask(s, c, serve)
	if err != nil {
		return err
	}
	return reply(c, status, s.worker.MergeVerifications(tasks))
}

// startVerification asks all tasks twice, so that none starts on a request that another refuses.
func (s *Server) startVerification(c echo.Context) error {
	r, err := readVerifyRequest(c)
	if err != nil {
		return err
	}
	ctx, query := c.Request().Context(), c.QueryParams()
	check := func(task int) ([]string, error) { return s.worker.CheckVerification(ctx, name(c), task, r) }
	if isForOneTask(c) && flag(c, "check") {
		unmatched, err := eachTask(s, c, check)
		return answer(c, slices.Concat(unmatched...), err)
	} else if !isForOneTask(c) {
		query.Set("check", "true")
		unmatched, err := eachTask(s, c, check)
		if query.Del("check"); err != nil {
			return err
		}
		for _, table := range r.Tables {
			if !slices.ContainsFunc(unmatched, func(there []string) bool { return !slices.Contains(there, table) }) {
				return badRequest("Connector %s captures no table %s; check the name, and table.include.list", name(c), table)
			}
		}
	}
	return s.verifications(c, http.StatusAccepted, func(task int) (worker.Verification, error) {
		return s.worker.StartVerification(ctx, name(c), task, r)
	})
}

// readVerifyRequest takes no body for all tables.
func readVerifyRequest(c echo.Context) (r worker.VerifyRequest, _ error) {
	body, err := rawBody(c, maxBody)
	if err != nil || len(body) == 0 {
		return r, err
	}
	err = readBody(c, &r)
	return r, err
}
