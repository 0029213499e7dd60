package restapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) routeVerify(e *echo.Echo) {
	const route = "/connectors/:name/verify"
	e.POST(route, s.startVerification)
	e.Match(get, route, func(c echo.Context) error {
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

func (s *Server) startVerification(c echo.Context) error {
	r, err := readVerifyRequest(c)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	check := func(task int) ([]string, error) { return s.worker.CheckVerification(ctx, name(c), task, r) }
	return s.checkThenStart(c, r.Tables, check, func() error {
		return s.verifications(c, http.StatusAccepted, func(task int) (worker.Verification, error) {
			return s.worker.StartVerification(ctx, name(c), task, r)
		})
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
