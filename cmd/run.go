package cmd

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/image"
	"github.com/spoorcdc/spoor/connect"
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
