package restapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) listPlugins(c echo.Context) error {
	connectorsOnly := c.QueryParam("connectorsOnly") == "" || flag(c, "connectorsOnly")
	plugins := []worker.PluginInfo{}
	for _, p := range s.worker.Plugins() {
		if !connectorsOnly || p.Type == "source" {
			plugins = append(plugins, p)
		}
	}
	return reply(c, http.StatusOK, plugins)
}

func (s *Server) getPluginSettings(c echo.Context) error {
	definitions, err := s.worker.PluginSettings(name(c), c.QueryParam("version"))
	return answer(c, definitions, err)
}

func (s *Server) getDeclarations(c echo.Context) error {
	declarations, err := s.worker.Declarations(name(c))
	return answer(c, declarations, err)
}

func (s *Server) validate(c echo.Context) error {
	config, err := readConfig(c)
	if err != nil {
		return err
	}
	validation, err := s.worker.Validate(c.Request().Context(), name(c), config)
	return answer(c, validation, err)
}
