// Package cmd is spoor's command line. To build a spoor with plugins of your
// own, call [Main] with them from your main function.
package cmd

//go:generate go run ./internal/reference ../docs/settings.md

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/builtin"
	"github.com/spoorcdc/spoor/connect"
)

// Main runs the command that the program's arguments name, with the built-in
// plugins and the given ones, and exits. SIGINT or SIGTERM stops it cleanly; a
// second one ends it at once.
func Main(plugins ...connect.Plugin) {
	// Buffers are reused, so there is little garbage, and collecting it sooner
	// costs next to nothing.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	if err := newRootCommand(append(builtin.Plugins(), plugins...)).ExecuteContext(ctx); err != nil {
		exit, ok := errors.AsType[exitError](err)
		if !ok {
			exit = exitError{1, err}
		}
		if exit.err != nil {
			fmt.Fprintln(os.Stderr, "spoor:", exit.err)
		}
		os.Exit(exit.status)
	}
	os.Exit(0)
}

func newRootCommand(plugins []connect.Plugin) *cobra.Command {
	root := &cobra.Command{
		Use:           "spoor",
		Short:         "A Kafka Connect worker with change-data-capture connectors built in",
		Version:       thisBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, c.CommandPath())
	})
	root.AddCommand(newRunCommand(plugins), newDemoCommand(plugins), newTailCommand(), newTryCommand(plugins), newMoveCommand(plugins), newReloadCommand(), newVersionCommand())
	root.AddCommand(newValidateCommand(plugins), newVerifyCommand())
	return root
}
