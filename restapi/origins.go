package restapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// allowedMethods are those of the origins that access.control.allow.origin lists.
func allowedMethods(settings worker.HTTP) []string {
	if len(settings.AllowMethods) == 0 {
		return []string{http.MethodGet, http.MethodPost, http.MethodHead}
	}
	return settings.AllowMethods
}

// refuseOtherSites keeps a page of another site from having a browser change anything.
// CORS does not: a browser sends a plain POST unasked, and only hides the reply.
func refuseOtherSites(settings worker.HTTP) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if why := objection(c.Request(), settings); why != "" {
				return echo.NewHTTPError(http.StatusForbidden, why)
			}
			return next(c)
		}
	}
}

// objection is empty for a request that may go on. That includes all of other clients than
// browsers, and those that workers pass on, since they have neither Origin nor Sec-Fetch-Site.
func objection(r *http.Request, settings worker.HTTP) string {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
		return ""
	}
	from := r.Header.Get(echo.HeaderOrigin)
	listed := slices.Contains(settings.AllowOrigins, from)
	if (listed || slices.Contains(settings.AllowOrigins, "*")) && slices.ContainsFunc(allowedMethods(settings), func(m string) bool {
		return m == "*" || strings.EqualFold(m, r.Method)
	}) {
		return ""
	}
	if !isSameOrigin(r) {
		return fmt.Sprintf("A page of another site (%.200q) may not change anything here. If it is yours, name it in access.control.allow.origin, "+
			"and %s in access.control.allow.methods. A proxy must pass on the header Host, or set X-Forwarded-Host.", from, r.Method)
	}
	// A browser has no login for a name that is not the worker's.
	if !listed && settings.Admits == nil && mayBeRebound(from, settings.Names) {
		return fmt.Sprintf("The worker does not know the address %.200q, and any site can point a name of its own at it. "+
			"If it is yours, add it to access.control.allow.origin; or use the worker's IP address, HTTPS or a login.", from)
	}
	return ""
}

// isSameOrigin believes X-Forwarded-Host, which no page of another origin can set.
func isSameOrigin(r *http.Request) bool {
	var protection http.CrossOriginProtection
	proxied := *r
	proxied.Host, _, _ = strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
	return protection.Check(r) == nil || proxied.Host != "" && protection.Check(&proxied) == nil
}

// mayBeRebound reports whether a stranger could have served a page under that origin, and then
// pointed its name here. Over HTTPS the certificate would not fit, and nobody owns a name with no dot.
func mayBeRebound(origin string, own []string) bool {
	u, err := url.Parse(origin)
	if err != nil {
		return true
	}
	host := strings.ToLower(u.Hostname())
	_, notAddress := netip.ParseAddr(host)
	return u.Scheme != "https" && notAddress != nil && strings.Contains(host, ".") && !strings.HasSuffix(host, ".localhost") && !slices.Contains(own, host)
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
