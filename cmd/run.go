package cmd

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/image"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/restapi"
)

func newRunCommand(plugins []connect.Plugin) *cobra.Command {
	var level, format string
	n := node{plugins: plugins}
	c := &cobra.Command{
		Use:     "run [worker.properties] [connector.json ...]",
		Aliases: []string{"start"}, // the command of Debezium's image
		Short:   "Run a worker",
		Long: `Run a worker, on the properties of a distributed Kafka Connect worker. With no
such file it takes them from the environment, as the container images of
Confluent (CONNECT_*) and of Debezium do.

Each connector file is created, or updated if it has changed. With no
bootstrap.servers the worker runs on an embedded broker, which is meant for
trying spoor out: it keeps everything in memory.`,
		Example: "  spoor run worker.properties\n  spoor run worker.properties shop.json\n  spoor run shop.json",
		RunE: func(c *cobra.Command, files []string) (err error) {
			if n.properties, n.connectors, err = readFiles(files); err != nil {
				return err
			}
			env, err := image.Read(os.Environ())
			switch {
			case n.properties == nil && err != nil:
				return err
			case n.properties == nil:
				if n.properties = env.Properties; !c.Flags().Changed("log-level") {
					level = cmp.Or(env.LogLevel, level)
				}
			case len(env.Properties) > 0:
				env.Warnings = []string{"The worker's properties in the environment are ignored, because " + files[0] + " is given"}
			}
			if n.log, err = newLogHandler(c, level, format); err != nil {
				return err
			}
			for _, warning := range env.Warnings {
				slog.New(n.log).Warn(warning)
			}
			return n.run(c.Context())
		},
	}
	c.Flags().StringVar(&level, "log-level", "info", "the least level to log: debug, info, warn or error")
	c.Flags().StringVar(&format, "log-format", "text", "the format of the log: text or json")
	c.Flags().Uint16Var(&n.brokerPort, "broker-port", 0, "the port of the embedded broker on 127.0.0.1 (default a free one)")
	return c
}

func newLogHandler(c *cobra.Command, levelName, format string) (slog.Handler, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level is %q; it must be debug, info, warn or error", levelName)
	}
	switch opts := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.NewTextHandler(c.ErrOrStderr(), opts), nil
	case "json":
		return slog.NewJSONHandler(c.ErrOrStderr(), opts), nil
	}
	return nil, fmt.Errorf("--log-format is %q; it must be text or json", format)
}

// readFiles takes the first file for the worker's unless it is named as JSON.
func readFiles(files []string) (properties map[string]string, connectors []restapi.Connector, err error) {
	if len(files) > 0 && !strings.EqualFold(filepath.Ext(files[0]), ".json") {
		if properties, err = worker.ReadProperties(files[0]); err != nil {
			return nil, nil, err
		}
		if looksLikeConnector(properties) {
			return nil, nil, fmt.Errorf("%s is a connector's file, not a worker's; name the worker's first, or end this one's name in .json", files[0])
		}
		files = files[1:]
	}
	sources := map[string]string{}
	for _, file := range files {
		c, err := readConnector(file)
		if err != nil {
			return nil, nil, err
		}
		if other, ok := sources[c.Name]; ok {
			return nil, nil, fmt.Errorf("%s and %s both hold a connector named %s; rename one", other, file, c.Name)
		}
		sources[c.Name] = file
		connectors = append(connectors, c)
	}
	return properties, connectors, nil
}

func looksLikeConnector(properties map[string]string) bool {
	for key := range properties {
		if key == "connector.class" || strings.HasPrefix(key, "{") {
			return true
		}
	}
	return false
}

// readConnector reads JSON, or properties as a standalone Connect worker does.
func readConnector(file string) (restapi.Connector, error) {
	if strings.EqualFold(filepath.Ext(file), ".properties") {
		config, err := worker.ReadProperties(file)
		name := strings.TrimSpace(config["name"])
		if err == nil && name == "" {
			err = fmt.Errorf(`read %s: the connector has no "name"`, file)
		}
		delete(config, "name")
		return restapi.Connector{Name: name, Config: config}, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return restapi.Connector{}, err
	}
	c, err := restapi.ParseConnector(data)
	if err != nil {
		return c, fmt.Errorf("read %s: %w", file, err)
	}
	if c.Name = strings.TrimSpace(c.Name); strings.TrimSpace(c.Config["name"]) == c.Name {
		delete(c.Config, "name") // with any spaces that it has
	}
	return c, nil
}
