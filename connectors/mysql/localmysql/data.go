package localmysql

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// fixedAtCreation are the settings that a data folder keeps for life.
var fixedAtCreation = []string{"lower_case_table_names", "innodb_page_size"}

// fillDataFolder copies a cached, empty data folder, which takes a fraction of
// the time that creating one does.
func (s *Server) fillDataFolder() error {
	program, args := s.creationCommand()
	info, err := os.Stat(s.programs.server)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(fmt.Append(nil, s.programs.server, info.Size(), info.ModTime().Unix(), args))
	template := filepath.Join(localserver.CacheDir("mysql"), "empty", fmt.Sprintf("%s-%x", string(s.Version()), sum[:4]))
	data := s.folder.Join("data")

	err = localserver.InstallOnce(template, func() error {
		if err := localserver.Run(s.programs.command(s.owner, program, s.folder.Path, args...)); err != nil {
			return err
		}
		// It holds the server's UUID, which each copy must draw for itself.
		if err := os.RemoveAll(filepath.Join(data, "auto.cnf")); err != nil {
			return err
		}
		if err := os.CopyFS(filepath.Join(template, "data"), os.DirFS(data)); err != nil {
			return err
		}
		return os.RemoveAll(data)
	})
	if err != nil {
		return fmt.Errorf("create a data folder: %w", err)
	}
	if err := os.CopyFS(data, os.DirFS(filepath.Join(template, "data"))); err != nil {
		return err
	}
	return filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return s.owner.Own(path)
	})
}

func (s *Server) creationCommand() (program string, args []string) {
	program, args = s.programs.server, []string{"--initialize-insecure", "--skip-log-bin", "--loose-innodb-redo-log-capacity=8M", "--innodb-doublewrite=OFF"}
	if s.Version() == MariaDB {
		program = filepath.Join(s.programs.base, "bin", "mariadb-install-db")
		args = []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=" + mariaDBRedoLog}
	}
	for _, name := range fixedAtCreation {
		if value, ok := s.settings[name]; ok {
			args = append(args, "--"+name+"="+value)
		}
	}
	return program, args
}
