package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/restapi"
)

const modulePath = "github.com/spoorcdc/spoor"

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(c *cobra.Command, _ []string) {
			b := thisBuild()
			fmt.Fprintf(c.OutOrStdout(), "spoor %s (commit %s, %s, %s/%s)\n", b.Version, b.Commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// thisBuild tells what the Go toolchain has stamped into the binary.
func thisBuild() restapi.Build {
	b := restapi.Build{Version: "dev", Commit: "unknown"}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	for _, module := range append(info.Deps, &info.Main) {
		if version, ok := strings.CutPrefix(module.Version, "v"); ok && module.Path == modulePath {
			b.Version = version
		}
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = setting.Value[:min(len(setting.Value), 16)]
		}
	}
	return b
}
