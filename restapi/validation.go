package restapi

import (
	"context"

	"github.com/labstack/echo/v4"
)

// routeValidation uses PUT, as Connect's validation does. A page of another site cannot send that unasked.
func (s *Server) routeValidation(e *echo.Echo) {
	e.PUT("/validation", withConfig(s.worker.Examine))
	e.PUT("/validation/tables", withConfig(s.worker.ListTables))
	e.PUT("/validation/kafka", withConfig(s.worker.TestKafka))
}

// withConfig takes no body for an empty configuration.
func withConfig[R any](call func(context.Context, map[string]string) (R, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		config := map[string]string{}
		body, err := rawBody(c, maxBody)
		if err == nil && len(body) > 0 {
			config, err = readConfig(c)
		}
		if err != nil {
			return err
		}
		result, err := call(c.Request().Context(), config)
		return answer(c, result, err)
	}
}
