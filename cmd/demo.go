package cmd

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/demo"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/restapi"
)

func newDemoCommand(plugins []connect.Plugin) *cobra.Command {
	var options demo.Options
	c := &cobra.Command{
		Use:   "demo",
		Short: "Stream a sample shop from PostgreSQL, and show its events",
		Long: `Start a throwaway PostgreSQL server with a busy sample shop, an embedded broker,
a worker and a connector, and print the change events as they come.

PostgreSQL's server programs must be installed. Ctrl-C stops everything and
removes its files.`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			return demo.Run(c.Context(), options, c.OutOrStdout(), func(ctx context.Context, w demo.Worker) error {
				return node{
					properties: w.Properties,
					connectors: []restapi.Connector{{Name: w.ConnectorName, Config: w.ConnectorConfig}},
					plugins:    plugins,
					log:        slog.NewTextHandler(c.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}),
					ready:      w.Ready,
				}.run(ctx)
			})
		},
	}
	c.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:8083", "the `host:port` of the REST API; port 0 takes a free one")
	c.Flags().BoolVar(&options.Avro, "avro", false, "write Avro, with an embedded schema registry")
	return c
}
