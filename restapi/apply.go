package restapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/worker"
)

// A Connector is one that a user wants to exist.
type Connector struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
	// InitialState counts only if it does not exist yet. It may be empty.
	InitialState worker.State `json:"initial_state,omitempty"`
}

// createRequest is the body of POST /connectors.
type createRequest struct {
	Name         string       `json:"name"`
	Config       patch        `json:"config"`
	InitialState worker.State `json:"initial_state"`
}

func (r createRequest) connector() (Connector, error) {
	if r.Config == nil {
		return Connector{}, errors.New(`it has no "config"; write {"name": "...", "config": {...}}`)
	}
	config, err := r.Config.config()
	return Connector{strings.TrimSpace(r.Name), config, r.InitialState}, err
}

// ParseConnector reads JSON as people save it: the body of POST /connectors,
// the reply to GET /connectors/{name}, or a flat configuration with a name.
func ParseConnector(data []byte) (c Connector, err error) {
	var fields map[string]json.RawMessage
	if err := decode(data, &fields); err != nil {
		return c, err
	}
	var saved struct {
		createRequest
		Tasks, Type json.RawMessage
	}
	if fields["config"] != nil {
		err = decode(data, &saved)
	} else {
		err = decode(data, &saved.Config)
	}
	if err != nil {
		return c, err
	}
	if c, err = saved.connector(); err != nil {
		return c, err
	}
	if c.Name == "" {
		c.Name = c.Config["name"]
	}
	if c.Name == "" {
		return c, errors.New(`the connector has no "name"`)
	}
	return c, nil
}

// Apply creates a connector or replaces its configuration, through the leader
// if that is another worker. One that is stored as it is given is left alone,
// so a worker can restart while the connector's source is down.
func (s *Server) Apply(ctx context.Context, c Connector) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		// The leader may be starting, stopping or gone, and workers that start
		// together race to create the connector. Only a verdict is final.
		err := s.apply(ctx, c)
		if _, refused := errors.AsType[leaderRefusal](err); err == nil || refused || errors.Is(err, worker.ErrInvalid) {
			return err
		}
		select {
		case <-time.After(time.Second / 2):
		case <-ctx.Done():
			return err
		}
	}
}

func (s *Server) apply(ctx context.Context, c Connector) error {
	err := s.worker.Ensure(ctx, c.Name, c.Config, c.InitialState)
	if leader, ok := errors.AsType[*worker.ElsewhereError](err); ok {
		ctx, cancel := leader.WhilePresent(ctx)
		defer cancel()
		return s.tell(ctx, http.MethodPut, leader.URL+applyRoute, c)
	}
	return err
}
