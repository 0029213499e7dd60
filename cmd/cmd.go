// Package cmd is spoor's command line. To build a spoor with plugins of your
// own, call [Main] with them from your main function:
//
//	func main() { cmd.Main(myConnector{}, myTransform{}) }
//
// That program has all of spoor's commands and built-in plugins, and a
// connector's configuration names yours by their classes. Package connect
// declares what a plugin implements, and connect/processors/samples/worker is a
// whole example.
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
	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect"
)

// Main runs the command that the program's arguments name, with the built-in
// plugins and the given ones, and exits. SIGINT or SIGTERM stops it cleanly; a
// second one ends it at once.
func Main(plugins ...connect.Plugin) {
	// Buffers are reused, so there is little garbage, and collecting it sooner
	// costs next to nothing.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	if err := newRootCommand(append(builtin.Plugins(), plugins...)).ExecuteContext(ctx); err != nil {
		exit, ok := errors.AsType[exitError](err)
		if !ok {
			exit = exitError{1, err}
		}
		if exit.err != nil {
			// It may quote a server, a file or a table.
			fmt.Fprintln(os.Stderr, "spoor:", terminal.EscapeLines(exit.err.Error()))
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
	root.SetFlagErrorFunc(pointToHelp)
	root.AddCommand(
		newRunCommand(plugins), newDemoCommand(plugins), newValidateCommand(plugins), newTryCommand(plugins), newMoveCommand(plugins),
		newTailCommand(), newReloadCommand(), newVerifyCommand(), newVersionCommand(),
	)
	return root
}

// An exitError ends the program with a status other than 1, or with no message.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

func pointToHelp(c *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, c.CommandPath())
}
