package restapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.worker.Metrics(s.version()), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A compressor would take more memory than the reply has bytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}
