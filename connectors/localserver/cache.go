package localserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// CacheDir returns the folder for the copies of one kind of server that belong to
// no system package.
func CacheDir(kind string) string {
	// Root's server runs as another user, who cannot enter root's home.
	if dir, err := os.UserCacheDir(); err == nil && os.Geteuid() != 0 {
		return filepath.Join(dir, "spoor", kind)
	}
	return filepath.Join("/var/cache/spoor", kind)
}

// InstallOnce calls install to fill dir, unless an earlier call in any process
// has finished doing so. What an interrupted one left is removed first.
func InstallOnce(dir string, install func() error) error {
	finished := filepath.Join(dir, ".installed")
	if _, err := os.Stat(finished); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(filepath.Join(filepath.Dir(dir), ".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if _, err := os.Stat(finished); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := install(); err != nil {
		return err
	}
	return os.WriteFile(finished, nil, 0o644)
}

// InstallConda creates an environment of conda-forge packages in dir, once.
func InstallConda(dir string, packages ...string) error {
	return InstallOnce(dir, func() error {
		// Copies, because links into the caller's own package cache may be out of reach of the server's user.
		args := []string{"create", "-q", "-y", "--always-copy", "-p", dir, "--override-channels", "-c", "conda-forge"}
		return Run(exec.Command("micromamba", append(args, packages...)...))
	})
}

// Run runs a command, and puts its output into the error if it fails.
func Run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd.Path, err, bytes.TrimSpace(out))
	}
	return nil
}
