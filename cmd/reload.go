package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/reloading"
)

func newReloadCommand() *cobra.Command {
	var (
		cluster                     workerFlags
		opts                        reloading.Options
		status, stop, pause, resume bool
	)
	c := &cobra.Command{
		Use:   "reload NAME TABLE...",
		Short: "Publish tables again while streaming goes on",
		Long: `Publish the rows of tables again while their changes go on streaming, and show
the progress. A TABLE is a whole name, or a regular expression for such names.
It needs no signal table and no right to write to the database.

The connector does the work, and goes on with it after a restart. Ctrl-C ends
only this command; --status shows the progress again.`,
		Example: `  spoor reload shop public.orders public.customers
  spoor reload shop public.orders --where "placed > '2026-01-01'"
  spoor reload shop --stop`,
		Args: func(_ *cobra.Command, args []string) error {
			switch starts := !status && !stop && !pause && !resume; {
			case len(args) == 0 || starts && len(args) == 1:
				return errors.New("name the connector and its tables, as in: spoor reload shop public.orders")
			case !starts && (opts.Request.Where != "" || opts.Request.Blocking):
				return errors.New("--where and --blocking are for starting a reload")
			case !starts && !stop && len(args) > 1:
				return errors.New("--status, --pause and --resume are for all reloads of the connector; name no table")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) (err error) {
			// A script whose variable is unset must not reload every row.
			if c.Flags().Changed("where") && opts.Request.Where == "" {
				return errors.New("--where is empty")
			}
			if opts.Client, err = cluster.requiredClient(); err != nil {
				return err
			}
			opts.Connector, opts.Request.Tables, opts.Out = args[0], args[1:], c.OutOrStdout()
			action := reloading.Start
			switch {
			case status:
				action = reloading.Status
			case stop:
				action = reloading.Stop
			case pause:
				action = reloading.Pause
			case resume:
				action = reloading.Resume
			}
			return action(c.Context(), opts)
		},
	}
	cluster.declareURL(c)
	flags := c.Flags()
	flags.StringVar(&opts.Request.Where, "where", "", "reload only the rows that meet this `condition` in SQL")
	flags.BoolVar(&opts.Request.Blocking, "blocking", false, "hold the stream, and read each table in one query; for a table with no key")
	flags.BoolVar(&opts.Detach, "no-wait", false, "do not wait for the end")
	flags.BoolVar(&opts.JSON, "json", false, "print one line of JSON for each change of a table's progress")
	flags.BoolVar(&status, "status", false, "show the connector's reloads")
	flags.BoolVar(&stop, "stop", false, "end the reloads of the tables, or all")
	flags.BoolVar(&pause, "pause", false, "hold the reloads")
	flags.BoolVar(&resume, "resume", false, "let them go on")
	c.MarkFlagsMutuallyExclusive("status", "stop", "pause", "resume")
	return c
}
