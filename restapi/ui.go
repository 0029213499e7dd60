package restapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/restapi/console"
)

// ConsolePath is where the web console is, below the root of the API.
const ConsolePath = "/ui/"

const assetsRoute = ConsolePath + "*"

func routeConsole(e *echo.Echo) {
	e.Match(get, "/ui", func(c echo.Context) error {
		// The page's links are relative and need the slash, which routing has dropped.
		if asked, _, _ := strings.Cut(c.Request().RequestURI, "?"); !strings.HasSuffix(asked, "/") {
			return c.Redirect(http.StatusFound, "ui/") // relative, for a proxy that adds a prefix
		}
		return serveAsset(c, "index.html")
	})
	e.Match(get, assetsRoute, func(c echo.Context) error { return serveAsset(c, c.Param("*")) })
}

func serveAsset(c echo.Context, name string) error {
	if !console.Serve(c.Response(), c.Request(), name) {
		return echo.ErrNotFound
	}
	return nil
}
