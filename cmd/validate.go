package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/image"
	"github.com/spoorcdc/spoor/cmd/internal/report"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/worker"
)

// A validation is one run of spoor validate.
type validation struct {
	plugins         []connect.Plugin
	brokers         brokerFlags
	worker          workerFlags
	asJSON, verbose bool
}

func newValidateCommand(plugins []connect.Plugin) *cobra.Command {
	v := &validation{plugins: plugins}
	c := &cobra.Command{
		Use:   "validate [worker.properties] connector.json",
		Short: "Check a connector's settings, database, brokers and topics",
		Long: `Check a connector's settings, its database, the brokers and its topics, and show
each table's topic, key and a sample event. It changes nothing, and needs no
running worker. The exit status is 1 if there is an error.

The worker is that of worker.properties or of the environment, as for spoor run,
or else a default one on the brokers that the flags name. With --url, a running
worker does the checking, from where it is and with its own secrets.`,
		Example: "  spoor validate worker.properties shop.json\n  spoor validate shop.json --bootstrap-server localhost:9092\n  spoor validate shop.json --url http://localhost:8083 --json",
		RunE:    v.run,
	}
	flags := c.Flags()
	flags.StringVar(&v.brokers.servers, "bootstrap-server", "", "the brokers, as `host:port` with commas between (default the worker's)")
	flags.StringVar(&v.brokers.file, "command-config", "", "a `file` of client properties, for TLS and the login to Kafka")
	flags.BoolVar(&v.asJSON, "json", false, "print the report as one line of JSON")
	flags.BoolVar(&v.verbose, "all", false, "print every finding and every sample, however many there are")
	v.worker.declare(c, "url", "the `URL` of a running worker to ask")
	return c
}

func (v *validation) run(c *cobra.Command, files []string) error {
	properties, connectors, err := readFiles(files)
	if err != nil {
		return err
	} else if len(connectors) != 1 {
		return errors.New("name one connector's file, as in: spoor validate shop.json")
	}
	config := maps.Clone(connectors[0].Config)
	config["name"] = connectors[0].Name
	var r worker.Report
	if v.worker.URL != "" {
		err = v.ask(c.Context(), properties, config, &r)
	} else {
		r, err = v.examine(c, properties, config)
	}
	switch {
	case err != nil:
	case v.asJSON:
		err = report.JSON(c.OutOrStdout(), r)
	default:
		err = report.Text(c.OutOrStdout(), r, report.Options{All: v.verbose})
	}
	if err == nil && r.Errors > 0 {
		err = fmt.Errorf("connector %s is not ready", config["name"])
	}
	return err
}

func (v *validation) ask(ctx context.Context, properties, config map[string]string, r *worker.Report) error {
	if properties != nil || v.brokers != (brokerFlags{}) {
		return errors.New("a running worker has its own properties and brokers; leave those out, or --url")
	}
	client, err := v.worker.client()
	if err != nil {
		return err
	}
	return client.Do(ctx, http.MethodPut, "/validation", config, r)
}

func (v *validation) examine(c *cobra.Command, properties, config map[string]string) (r worker.Report, err error) {
	if properties, err = v.properties(properties); err != nil {
		return r, err
	}
	examine := (*worker.Worker).Examine
	if strings.TrimSpace(properties["bootstrap.servers"]) == "" {
		examine, properties = (*worker.Worker).ExamineOffline, embeddedProperties(properties, "unused.invalid:9092")
	}
	w, err := newWorker(properties, v.plugins, slog.NewTextHandler(c.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err != nil {
		return r, err
	}
	return examine(w, c.Context(), config)
}

// properties lays the flags over the worker's, for each of its clients.
func (v *validation) properties(given map[string]string) (map[string]string, error) {
	if given == nil {
		env, err := image.Read(os.Environ())
		if given = env.Properties; err != nil {
			return nil, err
		}
	}
	if v.brokers == (brokerFlags{}) {
		return given, nil
	}
	client, _, err := v.brokers.properties()
	if err != nil {
		return nil, err
	}
	properties := embeddedProperties(given, client["bootstrap.servers"])
	if v.brokers.servers == "" {
		properties["bootstrap.servers"] = cmp.Or(given["bootstrap.servers"], client["bootstrap.servers"])
	}
	for key, value := range client {
		if kafka.Common.Declares(key) && key != "bootstrap.servers" {
			properties[key], properties["producer."+key] = value, value
		}
	}
	return properties, nil
}
