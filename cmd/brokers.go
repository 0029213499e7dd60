package cmd

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/connect/worker"
)

// brokerFlags name a Kafka cluster as Kafka's own tools do, and its schema registry.
type brokerFlags struct {
	servers, registry, file string
}

func (b *brokerFlags) declare(c *cobra.Command) {
	c.Flags().StringVar(&b.servers, "bootstrap-server", "", "the brokers, as `host:port` with commas between (default the file's bootstrap.servers, or localhost:9092)")
	c.Flags().StringVar(&b.registry, "schema-registry", "", "the `URL` of the schema registry, to read Avro (default the file's schema.registry.url)")
	c.Flags().StringVar(&b.file, "command-config", "", "a `file` of client properties, for TLS and logins to Kafka and the registry")
}

// properties returns those of Kafka's client, and those of the registry's.
func (b *brokerFlags) properties() (ofKafka, ofRegistry map[string]string, err error) {
	ofKafka, ofRegistry = map[string]string{}, map[string]string{}
	if b.file != "" {
		if ofKafka, err = worker.ReadProperties(b.file); err != nil {
			return nil, nil, fmt.Errorf("--command-config: %w", err)
		}
	}
	for key, value := range ofKafka {
		if registry.Settings.Declares(key) || registry.ApicurioSettings.Declares(key) {
			if ofRegistry[key] = value; !strings.HasPrefix(key, "sasl.") { // those the registry inherits
				delete(ofKafka, key)
			}
		}
	}
	ofKafka["bootstrap.servers"] = cmp.Or(b.servers, ofKafka["bootstrap.servers"], "localhost:9092")
	ofRegistry["schema.registry.url"] = cmp.Or(b.registry, ofRegistry["schema.registry.url"])
	return ofKafka, ofRegistry, nil
}

// decoder returns what turns Avro into JSON, or nil if no registry is named.
func (b *brokerFlags) decoder(log *slog.Logger) (func(context.Context, *kgo.Record) error, error) {
	_, properties, err := b.properties()
	if err != nil || properties["schema.registry.url"] == "" {
		return nil, err
	}
	decoder, err := registry.NewDecoder(properties)
	if err != nil {
		return nil, fmt.Errorf("the schema registry's properties are invalid:\n%w", err)
	}
	decoder.OnWait = func(err error) { log.Warn("Waiting for the schema registry", "error", err) }
	return decoder.Record, nil
}

// options returns those of a consuming client.
func (b *brokerFlags) options(log *slog.Logger) ([]kgo.Opt, error) {
	properties, _, err := b.properties()
	if err != nil {
		return nil, err
	}
	opts, problems := kafka.Options(kafka.Consumer, properties)
	if err := connect.Failure(problems); err != nil {
		return nil, fmt.Errorf("the Kafka client's properties are invalid:\n%w", err)
	}
	for _, p := range problems {
		log.Warn(p.Message)
	}
	return opts, nil
}
