package localmysql

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// A Version is [MariaDB], or a version of MySQL that conda-forge has.
type Version string

// The versions that spoor is tested on.
const (
	MySQL84 Version = "8.4"
	MySQL9  Version = "9"
	MariaDB Version = "mariadb"
)

// DefaultVersion returns the version that SPOOR_TEST_MYSQL names, or else [MySQL84].
func DefaultVersion() Version { return cmp.Or(Version(os.Getenv("SPOOR_TEST_MYSQL")), MySQL84) }

func (v Version) String() string {
	if v == MariaDB {
		return "MariaDB"
	}
	return "MySQL " + string(v)
}

// An installation is the programs of one version.
type installation struct {
	version Version
	base    string // the server's basedir
	server  string
}

// install fetches MySQL if it is not in the cache yet. MariaDB is only looked for.
func install(version Version) (installation, error) {
	dir := filepath.Join(localserver.CacheDir("mysql"), string(version))
	if version == MariaDB {
		return findMariaDB(dir)
	}
	if err := localserver.InstallConda(dir, "mysql-server="+string(version), "mysql-client="+string(version)); err != nil {
		return installation{}, fmt.Errorf("install %s from conda-forge: %w", version, err)
	}
	return installation{version, dir, filepath.Join(dir, "bin", "mysqld")}, nil
}

func findMariaDB(cached string) (installation, error) {
	for _, name := range []string{filepath.Join(cached, "usr", "sbin", "mariadbd"), "mariadbd", "/usr/sbin/mariadbd", "/usr/libexec/mariadbd"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if path, err = filepath.EvalSymlinks(path); err == nil {
			return installation{MariaDB, filepath.Dir(filepath.Dir(path)), path}, nil
		}
	}
	return installation{}, errors.New("no MariaDB server is installed: run make servers, or put mariadbd on PATH")
}

// command runs a program of the installation, with no settings from the system's files.
func (in installation) command(owner localserver.Account, program, folder string, args ...string) *exec.Cmd {
	common := []string{"--no-defaults", "--basedir=" + in.base, "--datadir=" + filepath.Join(folder, "data")}
	cmd := owner.Adopt(exec.Command(program, append(common, args...)...))
	// Servers that share a folder for temporary tables remove each other's as they start.
	cmd.Env = append(cmd.Env, "TZ=UTC", "TMPDIR="+folder)
	if in.version == MariaDB {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+filepath.Join(in.base, "lib", "spoor")) // see .ci/install
	}
	return cmd
}
