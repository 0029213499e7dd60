package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/cmd/internal/events"
	"github.com/spoorcdc/spoor/cmd/internal/tail"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/envelope"
)

func newTryCommand(plugins []connect.Plugin) *cobra.Command {
	var pairs []string
	c := &cobra.Command{
		Use:   "try PROCESSOR [EVENTS]",
		Short: "Try a processor on sample events, with no cluster",
		Long: `Print the records that a processor makes of some events, as one line of JSON each.

PROCESSOR is row, audit, audit-row, a class that is compiled in, or a .wasm file.
EVENTS is a file of JSON objects, or - for the standard input. An event may also
have "topic", "transaction", "time" and "user". With no EVENTS, these are used:

` + string(events.Sample),
		Example: "  spoor try audit\n  spoor try ./route.wasm events.jsonl --set processor.column=region",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("name a processor, and at most one file of events, as in: spoor try audit")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) (err error) {
			trial := worker.Trial{Plugins: plugins, Log: slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))}
			if trial.Config, err = trialConfig(args[0], pairs); err != nil {
				return err
			}
			if strings.EqualFold(filepath.Ext(args[0]), ".wasm") {
				if _, err := os.Stat(args[0]); err != nil {
					return err
				}
				trial.PluginPath, trial.Config["processor"] = args[0], filepath.Base(args[0])
			}
			batch, err := readEvents(c.InOrStdin(), args[1:])
			if err != nil {
				return err
			}
			event := 1
			batch.Describe = func(*envelope.Record) string { return fmt.Sprint("event ", event) }
			return trial.Run(c.Context(), batch, func(records []kgo.Record) error {
				var lines []byte
				for i := range records {
					lines = tail.AppendUnsent(lines, event, &records[i])
				}
				event++
				_, err := c.OutOrStdout().Write(lines)
				return err
			})
		},
	}
	c.Flags().StringArrayVar(&pairs, "set", nil, "a connector's `key=value` for its processor, transforms or converters; may be repeated")
	return c
}

// trialConfig has JSON without schemas, unless the pairs say otherwise.
func trialConfig(processor string, pairs []string) (map[string]string, error) {
	config := map[string]string{"header.converter": "SimpleHeaderConverter"}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("write each --set as key=value")
		}
		config[strings.TrimSpace(key)] = value
	}
	for _, key := range []string{"key.converter", "value.converter"} {
		if config[key] == "" {
			config[key], config[key+".schemas.enable"] = "JsonConverter", cmp.Or(config[key+".schemas.enable"], "false")
		}
	}
	config["processor"] = processor
	return config, nil
}

func readEvents(stdin io.Reader, file []string) (_ *connect.Batch, err error) {
	text := events.Sample
	switch {
	case len(file) == 0:
	case file[0] == "-":
		text, err = io.ReadAll(stdin)
	default:
		text, err = os.ReadFile(file[0])
	}
	if err != nil {
		return nil, err
	}
	return events.Parse(text)
}
