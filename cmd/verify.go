package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/verification"
)

func newVerifyCommand() *cobra.Command {
	var (
		cluster workerFlags
		opts    verification.Options
	)
	// A script must not take a mistake for a difference.
	failure := func(err error) error { return exitError{verification.StatusError, err} }
	c := &cobra.Command{
		Use:   "verify NAME [TABLE...]",
		Short: "Compare a connector's topics with its tables",
		Long: `Compare each table of a running connector with the last records of its topic,
while writes go on, and name the keys and columns that differ. The worker that
runs the connector does the reading.

Exit status: 0 equal, 1 different, 2 error, 3 equal but for keys or tables that
are undecided, or that hold a placeholder or a default.`,
		Example: "  spoor verify shop\n  spoor verify shop public.orders --repair\n  spoor verify shop --url http://spoor:8083 --json",
		RunE: func(c *cobra.Command, args []string) (err error) {
			switch {
			case len(args) == 0:
				return failure(errors.New("name the connector, as in: spoor verify shop"))
			case opts.Limit < 1:
				return failure(errors.New("--limit must be positive"))
			}
			if opts.Client, err = cluster.requiredClient(); err != nil {
				return failure(err)
			}
			opts.Connector, opts.Tables, opts.Out, opts.Progress = args[0], args[1:], c.OutOrStdout(), c.ErrOrStderr()
			if status, err := verification.Run(c.Context(), opts); status != verification.StatusEqual {
				return exitError{status, err}
			}
			return nil
		},
	}
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return failure(pointToHelp(c, err)) })
	cluster.declareURL(c)
	flags := c.Flags()
	flags.BoolVar(&opts.Repair, "repair", false, "publish the keys that differ again, with a delete and a tombstone for an extra one")
	flags.IntVar(&opts.Limit, "limit", 100, "list at most this `number` of keys of each kind for a topic")
	flags.BoolVar(&opts.JSON, "json", false, "print one line of JSON for each topic")
	return c
}
