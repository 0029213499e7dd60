package restapi

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// signedRoutes are those that workers call on each other. Their handlers check a signature.
var signedRoutes = map[string]string{tasksRoute: http.MethodPost, fenceRoute: http.MethodPut, applyRoute: http.MethodPut}

// authenticate asks for a user and a password, if the worker has users.
func (s *Server) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	admits := s.worker.HTTP().Admits
	if admits == nil {
		return next
	}
	return func(c echo.Context) error {
		r := c.Request()
		if user, password, ok := r.BasicAuth(); ok && admits(user, password) || signedRoutes[c.Path()] == r.Method {
			return next(c)
		}
		s.log.Debug("A request has no valid login", "path", r.URL.Path, "from", r.RemoteAddr)
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Basic realm="KafkaConnect", charset="UTF-8"`)
		return c.String(http.StatusUnauthorized, "User cannot access the resource.")
	}
}

// loginOf gives the headers for a call to another worker on behalf of a request.
func loginOf(r *http.Request) http.Header {
	header := http.Header{}
	if login := r.Header.Get(echo.HeaderAuthorization); login != "" {
		header.Set(echo.HeaderAuthorization, login)
	}
	return header
}
