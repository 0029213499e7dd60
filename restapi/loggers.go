package restapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

func (s *Server) routeAdmin(e *echo.Echo) {
	e.Match(get, "/admin/loggers", s.listLoggers)
	e.Match(get, "/admin/loggers/:name", s.getLogger)
	e.PUT("/admin/loggers/:name", s.setLogger)
}

func (s *Server) listLoggers(c echo.Context) error {
	return reply(c, http.StatusOK, s.worker.Loggers())
}

func (s *Server) getLogger(c echo.Context) error {
	level, ok := s.worker.Loggers()[name(c)]
	if !ok {
		return echo.NewHTTPError(http.StatusNotFound, "Logger "+name(c)+" not found.")
	}
	return reply(c, http.StatusOK, level)
}

func (s *Server) setLogger(c echo.Context) error {
	body, err := readConfig(c)
	if err != nil {
		return err
	}
	if strings.EqualFold(c.QueryParam("scope"), "cluster") {
		return done(c, http.StatusNoContent, s.worker.SetClusterLogger(c.Request().Context(), name(c), body["level"]))
	}
	names, err := s.worker.SetLogger(name(c), body["level"])
	return answer(c, names, err)
}
