package restapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// connectVersion is the release of Kafka Connect whose API this is. Tools read
// its first two numbers to decide which routes they may call.
const connectVersion = "4.4.0"

func (s *Server) version() string { return connectVersion + "-spoor-" + s.build.Version }

func (s *Server) root(c echo.Context) error {
	id, err := s.worker.ClusterID(c.Request().Context())
	return answer(c, struct {
		Version   string `json:"version"`
		Commit    string `json:"commit"`
		ClusterID string `json:"kafka_cluster_id"`
	}{s.version(), s.build.Commit, id}, err)
}

func (s *Server) health(c echo.Context) error {
	type body struct {
		Status  string `json:"status"`
		Message string `json:"message"`
	}
	switch err := s.worker.Health(); {
	case err == nil:
		return reply(c, http.StatusOK, body{"healthy", "Worker has completed startup and is ready to handle requests."})
	case errors.Is(err, worker.ErrStarting):
		return reply(c, http.StatusServiceUnavailable, body{"starting", err.Error()})
	default:
		return reply(c, http.StatusInternalServerError, body{"unhealthy", fmt.Sprintf("Worker is unable to handle requests: %v.", err)})
	}
}

func (s *Server) getCluster(c echo.Context) error {
	cluster, err := s.worker.Cluster(c.Request().Context())
	return answer(c, cluster, err)
}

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
