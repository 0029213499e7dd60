package cmd

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/worker"
)

// brokerFlags name a Kafka cluster as Kafka's own tools do.
type brokerFlags struct {
	servers, file string
}

func (b *brokerFlags) declare(c *cobra.Command) {
	c.Flags().StringVar(&b.servers, "bootstrap-server", "", "the brokers, as `host:port` with commas between (default the file's bootstrap.servers, or localhost:9092)")
	c.Flags().StringVar(&b.file, "command-config", "", "a `file` of Kafka client properties, for TLS and SASL")
}

// options returns those of a consuming client.
func (b *brokerFlags) options(log *slog.Logger) (opts []kgo.Opt, err error) {
	properties := map[string]string{}
	if b.file != "" {
		if properties, err = worker.ReadProperties(b.file); err != nil {
			return nil, fmt.Errorf("--command-config: %w", err)
		}
	}
	properties["bootstrap.servers"] = cmp.Or(b.servers, properties["bootstrap.servers"], "localhost:9092")
	opts, problems := kafka.Options(kafka.Consumer, properties)
	if err := connect.Failure(problems); err != nil {
		return nil, fmt.Errorf("the Kafka client's properties are invalid:\n%w", err)
	}
	for _, p := range problems {
		log.Warn(p.Message)
	}
	return opts, nil
}
