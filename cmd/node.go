package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/cmd/internal/broker"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/restapi"
)

// A node is all that one spoor process serves: a worker, its REST API, and the
// embedded broker if the properties name no other.
type node struct {
	properties map[string]string
	connectors []restapi.Connector
	plugins    []connect.Plugin
	log        slog.Handler
	// brokerPort is that of the embedded broker; 0 takes a free one.
	brokerPort uint16
	// ready, if set, is called once the connectors are stored. It may run until
	// ctx is done; its error stops the node.
	ready func(ctx context.Context, restURL, bootstrapServers string) error
}

// run serves until ctx is done or a part fails, and leaves nothing running.
func (n node) run(ctx context.Context) error {
	properties := n.properties
	if strings.TrimSpace(properties["bootstrap.servers"]) == "" {
		if properties["offset.storage.topic"] != "" {
			// Its connectors would confirm their slots for changes that reach only memory.
			return errors.New("the worker's properties name an offset.storage.topic and no bootstrap.servers; set the brokers, or leave both out to try spoor on an embedded one")
		}
		b, err := broker.Start(int(n.brokerPort))
		if err != nil {
			return err
		}
		defer b.Close()
		properties = embeddedProperties(properties, b.Addr())
		slog.New(n.log).Warn("No bootstrap.servers is set, so this is an embedded broker; its records and offsets end with this process",
			"bootstrap.servers", b.Addr())
	}
	w, err := newWorker(properties, n.plugins, n.log)
	if err != nil {
		return err
	}
	api, err := restapi.Listen(w, thisBuild())
	if err != nil {
		return err
	}

	g, running := errgroup.WithContext(ctx)
	// The API answers for as long as the tasks take to stop.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	g.Go(func() error { return api.Serve(serving) })
	g.Go(func() error {
		defer stopServing()
		return w.Run(running, api.Addr().Port)
	})
	g.Go(func() error {
		select {
		case <-running.Done():
		case <-w.Ready():
			if err := n.begin(running, api, properties["bootstrap.servers"]); running.Err() == nil {
				return err
			}
		}
		return nil
	})
	return g.Wait()
}

func (n node) begin(ctx context.Context, api *restapi.Server, bootstrapServers string) error {
	for _, c := range n.connectors {
		if err := api.Apply(ctx, c); err != nil {
			return fmt.Errorf("connector %s: %w", c.Name, err)
		}
	}
	if n.ready == nil {
		return nil
	}
	return n.ready(ctx, api.URL(), bootstrapServers)
}

func newWorker(properties map[string]string, plugins []connect.Plugin, log slog.Handler) (*worker.Worker, error) {
	w, err := worker.New(worker.Options{Properties: properties, Plugins: plugins, Log: log})
	if err != nil {
		return nil, fmt.Errorf("the worker's properties are invalid:\n%w", err)
	}
	return w, nil
}

// embeddedProperties fills in all that a worker needs. Nobody has thought about
// who may reach such a worker, so a listener with no host stays on loopback.
func embeddedProperties(given map[string]string, brokerAddr string) map[string]string {
	const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"
	properties := map[string]string{
		"group.id":                  "spoor",
		"key.converter":             jsonConverter,
		"value.converter":           jsonConverter,
		"listeners":                 "http://:8083",
		"config.storage.topic":      "connect-configs",
		"offset.storage.topic":      "connect-offsets",
		"status.storage.topic":      "connect-status",
		"offset.storage.partitions": "1",
		"status.storage.partitions": "1",
	}
	maps.Copy(properties, given)
	properties["bootstrap.servers"] = brokerAddr
	for _, kind := range []string{"config", "offset", "status"} {
		properties[kind+".storage.replication.factor"] = "1"
	}
	for _, key := range []string{"listeners", "admin.listeners", "metrics.listeners"} {
		if value, ok := properties[key]; ok {
			properties[key] = strings.ReplaceAll(value, "://:", "://127.0.0.1:")
		}
	}
	return properties
}
