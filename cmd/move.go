package cmd

import (
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/move"
	"github.com/spoorcdc/spoor/connect"
)

func newMoveCommand(plugins []connect.Plugin) *cobra.Command {
	var (
		from, to      workerFlags
		check, asJSON bool
		settings      []string
	)
	opts := move.Options{Plugins: plugins, Set: map[string]string{}}
	c := &cobra.Command{
		Use:   "move NAME --from URL --to URL",
		Short: "Move a connector with its offsets between two clusters",
		Long: `Move a connector with its offsets from one cluster to another. Either may be
spoor or Kafka Connect. It arrives running, paused or stopped, as it was.

It never runs on both at once. If a step fails, or on Ctrl-C, it goes on where
it was.

--check changes nothing. It lists what would be refused and what would change,
for NAME or for every connector. Without --to, it judges a switch to spoor in
place.`,
		Example: "  spoor move --check --from http://connect:8083\n  spoor move shop --from http://connect:8083 --to http://spoor:8083",
		Args: func(_ *cobra.Command, names []string) error {
			switch {
			case from.URL == "":
				return errors.New("name the cluster that has the connector, as in --from http://localhost:8083")
			case !check && (len(names) != 1 || to.URL == ""):
				return errors.New("name one connector and both clusters, as in: spoor move shop --from URL --to URL")
			case asJSON && !check:
				return errors.New("--json needs --check")
			case opts.Watch < 0 || opts.Timeout <= 0:
				return errors.New("--timeout must be positive, and --watch not negative")
			}
			return nil
		},
		RunE: func(c *cobra.Command, names []string) (err error) {
			for i, setting := range settings {
				key, value, ok := strings.Cut(setting, "=")
				if key = strings.TrimSpace(key); !ok || key == "" || key == "name" {
					return fmt.Errorf("--set number %d must be KEY=VALUE, for any key but name", i+1)
				}
				opts.Set[key] = value
			}
			if opts.From, err = from.client(); err != nil {
				return err
			}
			if opts.To, err = to.client(); err != nil {
				return err
			}
			if opts.Out = c.OutOrStdout(); check {
				return move.Check(c.Context(), opts, names, map[bool]move.Layout{false: move.Text, true: move.JSON}[asJSON])
			}
			// A terminal or a pipe that closes must not leave the connector stopped.
			ctx, stop := signal.NotifyContext(c.Context(), syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE)
			return move.Run(ctx, opts, names[0])
		},
	}
	from.declare(c, "from", "the `URL` of a worker of the cluster that has the connector")
	to.declare(c, "to", "the `URL` of a worker of the cluster that is to get it")
	flags := c.Flags()
	flags.BoolVar(&check, "check", false, "only list what would be refused and what would change")
	flags.BoolVar(&asJSON, "json", false, "with --check, print one line of JSON for each connector")
	flags.StringArrayVar(&settings, "set", nil, "give the moved connector this `KEY=VALUE`; may be repeated")
	flags.StringArrayVar(&opts.Unset, "unset", nil, "leave this `KEY` out of the moved connector; may be repeated")
	flags.BoolVar(&opts.OtherKafka, "other-kafka", false, "let a source move to workers that write to another Kafka cluster")
	flags.DurationVar(&opts.Watch, "watch", 10*time.Second, "how long the moved connector must run before the original is deleted")
	flags.DurationVar(&opts.Timeout, "timeout", 2*time.Minute, "how long to wait for a connector to stop or to start")
	return c
}
