package cmd

import (
	"errors"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/tail"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func newTailCommand() *cobra.Command {
	var (
		config   trail.Config
		brokers  brokerFlags
		asJSON   bool
		bookmark string
	)
	c := &cobra.Command{
		Use:   "tail PREFIX",
		Short: "Print a source's transactions, whole and in order",
		Long: `Print the transactions of the connector whose topic.prefix is PREFIX: each one
whole and once, in commit order, across all its topics.

It starts with the next transaction to come, and runs until Ctrl-C. Each
transaction ends with a bookmark, from which --from goes on.`,
		Example: "  spoor tail shop\n  spoor tail shop --from-beginning --to-end --json\n  spoor tail shop --topic shop.public.orders --from BOOKMARK",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 0 && config.Topic == "" {
				return errors.New("name one source by its connector's topic.prefix, as in: spoor tail shop")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				config.Source = args[0]
			}
			// A script whose variable is unset must not skip to the end.
			if c.Flags().Changed("from") && bookmark == "" && !config.FromBeginning {
				return errors.New("--from is empty; give a bookmark, or add --from-beginning for when there is none yet")
			}
			if config.ToEnd && bookmark == "" && !config.FromBeginning {
				return errors.New("--to-end alone would start at the end too; add --from-beginning or --from")
			}
			config.From, config.Logger = trail.Bookmark(bookmark), slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))
			if config.Client, err = brokers.options(config.Logger); err != nil {
				return err
			}
			if config.Decode, err = brokers.decoder(config.Logger); err != nil {
				return err
			}
			layout := tail.Text
			if asJSON {
				layout = tail.JSON
			}
			signal.Ignore(syscall.SIGPIPE) // so that "| head" is a clean end
			if err = tail.Run(c.Context(), config, layout, c.OutOrStdout()); c.Context().Err() != nil || errors.Is(err, syscall.EPIPE) {
				return nil
			}
			return err
		},
	}
	flags := c.Flags()
	flags.BoolVar(&config.FromBeginning, "from-beginning", false, "start with the oldest transaction that the trail has, unless --from says otherwise")
	flags.StringVar(&bookmark, "from", "", "start after the transaction that has this `bookmark`")
	flags.BoolVar(&config.ToEnd, "to-end", false, "stop at the trail's present end")
	flags.StringSliceVar(&config.Topics, "topic", nil, "print only the records of this `topic`; may be repeated")
	flags.StringVar(&config.Topic, "trail-topic", "", "the trail's `topic`, if the connector has renamed it")
	flags.BoolVar(&asJSON, "json", false, "print each transaction as one line of JSON")
	brokers.declare(c)
	return c
}
