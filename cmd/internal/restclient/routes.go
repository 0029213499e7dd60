package restclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/worker"
)

// Path returns a connector's route, followed by rest.
func Path(connector, rest string) string { return "/connectors/" + url.PathEscape(connector) + rest }

func get[T any](ctx context.Context, c *Client, path string) (result T, err error) {
	err = c.Do(ctx, http.MethodGet, path, nil, &result)
	return result, err
}

// Root is what a worker tells of itself.
type Root struct {
	Version string `json:"version"`
	// Kafka is the id of its Kafka cluster.
	Kafka string `json:"kafka_cluster_id"`
}

// IsSpoor is false for Kafka Connect.
func (r Root) IsSpoor() bool { return strings.Contains(r.Version, "-spoor-") }

// Root fails unless the server is a worker.
func (c *Client) Root(ctx context.Context) (Root, error) {
	root, err := get[Root](ctx, c, "/")
	if err == nil && root.Version == "" {
		err = fmt.Errorf("%s is no worker of spoor or Kafka Connect; check the URL", c)
	}
	return root, err
}

// Plugins lists the classes of connectors.
func (c *Client) Plugins(ctx context.Context) ([]worker.PluginInfo, error) {
	return get[[]worker.PluginInfo](ctx, c, "/connector-plugins")
}

// Names lists the connectors in order.
func (c *Client) Names(ctx context.Context) ([]string, error) {
	names, err := get[[]string](ctx, c, "/connectors")
	slices.Sort(names)
	return names, err
}

// Connector returns one as it is stored.
func (c *Client) Connector(ctx context.Context, name string) (worker.ConnectorInfo, error) {
	return get[worker.ConnectorInfo](ctx, c, Path(name, ""))
}

// Status returns that of a connector and its tasks.
func (c *Client) Status(ctx context.Context, name string) (worker.ConnectorStatus, error) {
	return get[worker.ConnectorStatus](ctx, c, Path(name, "/status"))
}

// Validate has the worker check a configuration, which changes nothing.
func (c *Client) Validate(ctx context.Context, config map[string]string) (v worker.Validation, err error) {
	path := "/connector-plugins/" + url.PathEscape(strings.TrimSpace(config["connector.class"])) + "/config/validate"
	err = c.Do(ctx, http.MethodPut, path, config, &v)
	return v, err
}

// Create adds a connector in a state.
func (c *Client) Create(ctx context.Context, name string, config map[string]string, state worker.State) error {
	return c.Do(ctx, http.MethodPost, "/connectors", map[string]any{"name": name, "config": config, "initial_state": state}, nil)
}

// Delete succeeds also if there is no such connector.
func (c *Client) Delete(ctx context.Context, name string) error {
	if err := c.Do(ctx, http.MethodDelete, Path(name, ""), nil, nil); StatusOf(err) != http.StatusNotFound {
		return err
	}
	return nil
}

// SetState returns once the wish is stored.
func (c *Client) SetState(ctx context.Context, name string, state worker.State) error {
	route := map[worker.State]string{worker.Running: "/resume", worker.Paused: "/pause", worker.Stopped: "/stop"}[state]
	return c.Do(ctx, http.MethodPut, Path(name, route), nil, nil)
}

// An Entry is the offset of one partition, of any connector. Its values keep
// their text, so that no number changes its type or loses a digit.
type Entry struct {
	Partition map[string]json.RawMessage `json:"partition"`
	// Offset is nil to remove one.
	Offset map[string]json.RawMessage `json:"offset"`
}

type entries struct {
	Offsets []Entry `json:"offsets"`
}

// Offsets returns a connector's stored offsets.
func (c *Client) Offsets(ctx context.Context, name string) ([]Entry, error) {
	reply, err := get[entries](ctx, c, Path(name, "/offsets"))
	return slices.DeleteFunc(reply.Offsets, func(e Entry) bool { return e.Offset == nil }), err
}

// AlterOffsets sets some offsets of a stopped connector.
func (c *Client) AlterOffsets(ctx context.Context, name string, offsets []Entry) error {
	return c.Do(ctx, http.MethodPatch, Path(name, "/offsets"), entries{offsets}, nil)
}
