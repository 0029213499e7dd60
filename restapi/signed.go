package restapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// The routes that workers call on their leader. A signature admits to them, so
// they need no login.
const (
	tasksRoute = "/connectors/:name/tasks"
	fenceRoute = "/connectors/:name/fence"
	// applyRoute takes a connector from the command line of a worker.
	applyRoute = "/cluster/connectors"

	// maxSignedBody has room for many tasks, each with all of its connector's settings.
	maxSignedBody = 16 << 20

	signatureHeader = "X-Connect-Authorization"
	algorithmHeader = "X-Connect-Request-Signature-Algorithm"
)

func (s *Server) routeSigned(e *echo.Echo) {
	e.POST(tasksRoute, s.storeTasks, s.signed)
	e.PUT(fenceRoute, s.fence, s.signed)
	e.PUT(applyRoute, s.applyForPeer, s.signed)
}

// signed lets through what a worker of the cluster has signed.
func (s *Server) signed(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if r.Header.Get(signatureHeader) == "" || r.Header.Get(algorithmHeader) == "" {
			return badRequest("Internal request missing required signature")
		}
		mac, err := base64.StdEncoding.DecodeString(r.Header.Get(signatureHeader))
		if err != nil {
			return badRequest("The header %s is not in Base64", signatureHeader)
		}
		body, err := rawBody(c, maxSignedBody)
		if err == nil {
			err = s.worker.CheckSignature(r.Context(), body, worker.Signature{Algorithm: r.Header.Get(algorithmHeader), MAC: mac})
		}
		if err != nil {
			return err
		}
		return next(c)
	}
}

func (s *Server) storeTasks(c echo.Context) error {
	body, err := rawBody(c, maxSignedBody)
	if err != nil {
		return err
	}
	var tasks []map[string]string
	if err := json.Unmarshal(body, &tasks); err != nil {
		return badRequest("Cannot read the request's body: expected a list of the tasks' configurations")
	}
	revision, err := strconv.ParseInt(c.QueryParam("revision"), 10, 64)
	if err != nil {
		return badRequest("The parameter revision must say which configuration the tasks were made from")
	}
	return done(c, http.StatusNoContent, s.worker.StoreTasks(c.Request().Context(), name(c), revision, tasks))
}

func (s *Server) fence(c echo.Context) error {
	return done(c, http.StatusNoContent, s.worker.Fence(c.Request().Context(), name(c)))
}

func (s *Server) applyForPeer(c echo.Context) error {
	var connector Connector
	if err := readBody(c, &connector); err != nil {
		return err
	}
	return done(c, http.StatusNoContent, s.worker.Ensure(c.Request().Context(), connector.Name, connector.Config, connector.InitialState))
}

// courier makes the calls that those routes take.
type courier struct{ *Server }

func (c courier) StoreTasks(ctx context.Context, leader, name string, revision int64, tasks []map[string]string) error {
	return c.tell(ctx, http.MethodPost, fmt.Sprintf("%s/connectors/%s/tasks?revision=%d", leader, url.PathEscape(name), revision), tasks)
}

func (c courier) Fence(ctx context.Context, leader, name string) error {
	return c.tell(ctx, http.MethodPut, leader+"/connectors/"+url.PathEscape(name)+"/fence", nil)
}

// A leaderRefusal says that the leader finds a call invalid.
type leaderRefusal struct{ error }

// tell makes a signed call, whose body is empty for nil.
func (s *Server) tell(ctx context.Context, method, url string, body any) (err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return err
		}
	}
	signature, err := s.worker.Sign(ctx, data)
	if err != nil {
		return err
	}
	header := http.Header{}
	header.Set(signatureHeader, base64.StdEncoding.EncodeToString(signature.MAC))
	header.Set(algorithmHeader, signature.Algorithm)
	resp, err := s.ask(ctx, method, url, header, data)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	var failure errorBody
	if json.NewDecoder(io.LimitReader(resp.Body, maxBody)).Decode(&failure) != nil {
		return fmt.Errorf("the leader has answered %s to %s %s", resp.Status, method, url)
	}
	if resp.StatusCode == http.StatusBadRequest {
		return leaderRefusal{errors.New(failure.Message)}
	}
	return errors.New(failure.Message)
}
