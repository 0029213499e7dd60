package restapi

import (
	"context"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// get is the methods of a route that only reads.
var get = []string{http.MethodGet, http.MethodHead}

func (s *Server) route(e *echo.Echo) {
	e.Match(get, "/", s.root)
	e.Match(get, "/health", s.health)
	e.Match(get, "/metrics", echo.WrapHandler(s.metrics()))

	e.Match(get, "/cluster", s.getCluster)
	s.routeSigned(e)
	s.routeValidation(e)
	s.routeOverview(e)
	routeConsole(e)

	e.Match(get, "/connectors", s.listConnectors)
	e.POST("/connectors", s.createConnector)
	e.Match(get, "/connectors/:name", s.getConnector)
	e.DELETE("/connectors/:name", s.deleteConnector)
	e.Match(get, "/connectors/:name/config", s.getConfig)
	e.PUT("/connectors/:name/config", s.putConfig)
	e.PATCH("/connectors/:name/config", s.patchConfig)
	e.Match(get, "/connectors/:name/status", s.getStatus)
	e.PUT("/connectors/:name/pause", s.setState(worker.Paused, http.StatusAccepted))
	e.PUT("/connectors/:name/resume", s.setState(worker.Running, http.StatusAccepted))
	e.PUT("/connectors/:name/stop", s.setState(worker.Stopped, http.StatusNoContent))
	e.POST("/connectors/:name/restart", s.restart)
	e.Match(get, "/connectors/:name/tasks", s.getTasks)
	e.Match(get, "/connectors/:name/tasks/:task/status", s.getTaskStatus)
	e.POST("/connectors/:name/tasks/:task/restart", s.restartTask)
	e.Match(get, "/connectors/:name/topics", s.getTopics)
	e.PUT("/connectors/:name/topics/reset", s.resetTopics)
	e.Match(get, "/connectors/:name/offsets", s.getOffsets)
	e.PATCH("/connectors/:name/offsets", s.alterOffsets)
	e.DELETE("/connectors/:name/offsets", s.resetOffsets)
	e.Match(get, "/connectors/:name/snapshot", s.getSnapshots)
	s.routeReloads(e)
	s.routeVerify(e)
	s.routeContents(e)

	e.Match(get, "/connector-plugins", s.listPlugins)
	e.Match(get, "/connector-plugins/:name/config", s.getPluginSettings)
	e.Match(get, "/connector-plugins/:name/settings", s.getDeclarations)
	e.PUT("/connector-plugins/:name/config/validate", s.validate)
}

func (s *Server) newRouter() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.writeError
	e.Pre(s.frame, withHeaders(s.worker.HTTP()), refuseOtherSites(s.worker.HTTP()))
	e.Use(s.authenticate, wholeSegments, s.forwarding)
	return e
}

// frame bounds a request's time, keeps its panic to itself, and has it routed
// by its escaped path, since a connector's name may hold a slash.
func (s *Server) frame(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		r := c.Request()
		defer func() {
			if v := recover(); v != nil {
				s.log.Error("A request has panicked", "path", r.URL.Path, "panic", v, "stack", string(debug.Stack()))
				err = echo.NewHTTPError(http.StatusInternalServerError, "The request has panicked. The worker's log has the stack.")
			}
		}()
		s.log.Debug("Request", "method", r.Method, "path", r.URL.Path, "from", r.RemoteAddr)
		if r.URL.RawPath = r.URL.EscapedPath(); len(r.URL.RawPath) > 1 && strings.HasSuffix(r.URL.RawPath, "/") {
			r.URL.RawPath, r.URL.Path = strings.TrimSuffix(r.URL.RawPath, "/"), strings.TrimSuffix(r.URL.Path, "/")
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		c.SetRequest(r.WithContext(ctx))
		return next(c)
	}
}

// wholeSegments undoes echo's habit of letting a route's last parameter take
// the rest of the path.
func wholeSegments(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() != assetsRoute && slices.ContainsFunc(c.ParamValues(), func(v string) bool { return v == "" || strings.Contains(v, "/") }) {
			return echo.ErrNotFound
		}
		return next(c)
	}
}
