package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// Python returns a command of an environment that has the given packages.
func Python(t T, requirements []string, program string, args ...string) *exec.Cmd {
	t.Helper()
	sum := sha256.Sum256(fmt.Append(nil, requirements))
	home := filepath.Join(localserver.CacheDir("python"), fmt.Sprintf("%x", sum[:4]))
	must(t, localserver.InstallOnce(home, func() error {
		if err := localserver.Run(exec.Command("python3", "-m", "venv", home)); err != nil {
			return err
		}
		return localserver.Run(exec.Command(filepath.Join(home, "bin", "pip"), append([]string{"install", "-q"}, requirements...)...))
	}), "install Python packages")
	cmd := exec.Command(filepath.Join(home, "bin", program), args...)
	cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1")
	return cmd
}
