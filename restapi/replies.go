package restapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// reply writes v as Jackson would: no escapes for HTML, and no final newline.
func reply(c echo.Context, status int, v any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return c.Blob(status, echo.MIMEApplicationJSON, bytes.TrimSuffix(out.Bytes(), []byte("\n")))
}

// answer replies with the result of a call to the worker.
func answer(c echo.Context, v any, err error) error {
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, v)
}

// done replies with no body to a call that has succeeded.
func done(c echo.Context, status int, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(status)
}

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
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
