package localpg

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

var defaultSettings = map[string]string{
	"listen_addresses":          "127.0.0.1",
	"unix_socket_directories":   "",
	"wal_level":                 "logical",
	"max_replication_slots":     "50",
	"max_wal_senders":           "50",
	"max_prepared_transactions": "10",
	"fsync":                     "off",
	"timezone":                  "UTC",
}

// initialize creates the data folder and writes the settings into it.
func (s *Server) initialize(ctx context.Context, opts Options) error {
	cmd, err := s.initCommand(ctx, opts)
	if err != nil {
		return err
	}
	if err := localserver.Run(s.owner.Adopt(cmd)); err != nil {
		return err
	}

	settings := maps.Clone(defaultSettings)
	maps.Copy(settings, opts.Settings)
	var conf strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&conf, "%s = '%s'\n", name, confEscaper.Replace(settings[name]))
	}
	files := map[string]string{"postgresql.conf": conf.String()}
	maps.Copy(files, opts.Files)
	for name, content := range files {
		if err := s.owner.WriteFile(filepath.Join(s.dataDir(), name), content); err != nil {
			return err
		}
	}
	return nil
}

var confEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func (s *Server) initCommand(ctx context.Context, opts Options) (*exec.Cmd, error) {
	if opts.StandbyOf != nil {
		return exec.CommandContext(ctx, s.program("pg_basebackup"), "-D", s.dataDir(), "-d", opts.StandbyOf.URL("postgres"),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync"), nil
	}
	args := []string{"-D", s.dataDir(), "-U", superuser, "-E", "UTF8", "--locale=C", "--no-sync"}
	if s.password == "" {
		return exec.CommandContext(ctx, s.program("initdb"), append(args, "--auth=trust")...), nil
	}
	file := s.folder.Join("password")
	if err := s.owner.WriteFile(file, s.password); err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, s.program("initdb"), append(args, "--auth=scram-sha-256", "--pwfile", file)...), nil
}
