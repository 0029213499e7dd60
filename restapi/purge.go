package restapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

// deleteConnector takes ?purge=true, which Connect does not have. Whoever misspells
// the value must not lose the configuration that a purge needs.
func (s *Server) deleteConnector(c echo.Context) error {
	ctx := c.Request().Context()
	switch {
	case flag(c, "purge"):
		purge, err := s.worker.Purge(ctx, name(c))
		return answer(c, purge, err)
	case c.QueryParams().Has("purge") && !strings.EqualFold(c.QueryParam("purge"), "false"):
		return badRequest("purge must be true or false")
	}
	return done(c, http.StatusNoContent, s.worker.Delete(ctx, name(c)))
}
