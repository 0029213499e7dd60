package restapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spoorcdc/spoor/connect/worker"
)

// get is the methods of a route that only reads.
var get = []string{http.MethodGet, http.MethodHead}

func (s *Server) route(e *echo.Echo) {
	e.Match(get, "/", s.root)
	e.Match(get, "/health", s.health)
	e.Match(get, "/metrics", echo.WrapHandler(s.metrics()))

	e.Match(get, "/cluster", s.getCluster)
	s.routeInternal(e)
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

func (s *Server) routeAdmin(e *echo.Echo) {
	e.Match(get, "/admin/loggers", s.listLoggers)
	e.Match(get, "/admin/loggers/:name", s.getLogger)
	e.PUT("/admin/loggers/:name", s.setLogger)
}

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.worker.Metrics(s.version()), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A compressor would take more memory than the reply has bytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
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

// name returns the connector, plugin or logger of the path.
func name(c echo.Context) string {
	name, _ := url.PathUnescape(c.Param("name")) // net/http has refused bad escapes
	return name
}

// withHeaders adds the configured headers, and those of CORS.
func withHeaders(settings worker.HTTP) echo.MiddlewareFunc {
	methods := strings.Join(allowedMethods(settings), ",")
	headers := "X-Requested-With,Content-Type,Accept,Origin"
	if settings.Admits != nil {
		headers += ",Authorization"
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, out := c.Request(), c.Response().Header()
			out.Set(echo.HeaderXContentTypeOptions, "nosniff")
			for key, values := range settings.Headers {
				out[key] = slices.Clone(values)
			}
			if len(settings.AllowOrigins) > 0 {
				out.Add(echo.HeaderVary, echo.HeaderOrigin)
			}
			origin := r.Header.Get(echo.HeaderOrigin)
			if origin == "" || !slices.Contains(settings.AllowOrigins, origin) && !slices.Contains(settings.AllowOrigins, "*") {
				return next(c)
			}
			out.Set(echo.HeaderAccessControlAllowOrigin, origin)
			out.Set(echo.HeaderAccessControlAllowCredentials, "true")
			if r.Method != http.MethodOptions || r.Header.Get(echo.HeaderAccessControlRequestMethod) == "" {
				return next(c)
			}
			out.Set(echo.HeaderAccessControlAllowMethods, methods)
			out.Set(echo.HeaderAccessControlAllowHeaders, headers)
			return c.NoContent(http.StatusOK)
		}
	}
}

type errorBody struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
	// Setting is the key whose value is the cause, if that is known.
	Setting string `json:"setting,omitempty"`
}

var statuses = map[error]int{
	worker.ErrInvalid:   http.StatusBadRequest,
	worker.ErrForbidden: http.StatusForbidden,
	worker.ErrNotFound:  http.StatusNotFound,
	worker.ErrConflict:  http.StatusConflict,
	worker.ErrStarting:  http.StatusServiceUnavailable,
}

func bodyOf(err error) errorBody {
	if e, ok := errors.AsType[*echo.HTTPError](err); ok {
		message := fmt.Sprint(e.Message)
		if message == http.StatusText(e.Code) {
			message = fmt.Sprintf("HTTP %d %s", e.Code, message)
		}
		return errorBody{Code: e.Code, Message: message}
	}
	if e, ok := errors.AsType[*worker.MaskError](err); ok {
		return errorBody{http.StatusBadRequest, err.Error(), e.Key}
	}
	for kind, status := range statuses {
		if errors.Is(err, kind) {
			return errorBody{Code: status, Message: err.Error()}
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errorBody{Code: http.StatusInternalServerError, Message: "Request timed out. " + err.Error()}
	}
	return errorBody{Code: http.StatusInternalServerError, Message: err.Error()}
}

func (s *Server) writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	body := bodyOf(err)
	if body.Code == http.StatusInternalServerError && !errors.Is(err, context.Canceled) {
		s.log.Error("A request has failed", "method", c.Request().Method, "path", c.Request().URL.Path, "error", err)
	}
	_ = reply(c, body.Code, body) // the client has gone
}
