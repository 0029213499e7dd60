// Package localserver holds what the launchers of throwaway database servers
// share: the user that a server runs as, its folder, port, process and
// certificates, and the cache that its programs are installed in. It works on
// Linux and macOS.
//
// This package is not for users, and may change in any release.
package localserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// An Account is the operating-system user that owns and runs a server.
type Account struct {
	credential *syscall.Credential // nil for the current user
}

// ServerAccount picks the current user. In place of root, as whom a database
// should not run, it picks the preferred user or else nobody.
func ServerAccount(preferred string) (Account, error) {
	if os.Geteuid() != 0 {
		return Account{}, nil
	}
	for _, name := range []string{preferred, "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// Signed, because nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
		if err := errors.Join(uidErr, gidErr); err != nil {
			return Account{}, fmt.Errorf("user %s: %w", name, err)
		}
		return Account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
	}
	return Account{}, fmt.Errorf("the server cannot run as root, and there is no user named %s or nobody", preferred)
}

// Own gives a file or a folder, without its contents, to the account.
func (a Account) Own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// WriteFile writes a file that only the account can read.
func (a Account) WriteFile(path, content string) error {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return a.Own(path)
}

// Adopt makes cmd run as the account, free of the caller's database settings, home
// and locale. It gets a process group of its own, so that a Ctrl-C reaches only
// the caller, who decides in what order things stop.
func (a Account) Adopt(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = "/"
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "MYSQL") || strings.HasPrefix(v, "MARIADB")
	})
	cmd.Env = append(cmd.Env, "LC_ALL=C", "HOME=/")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: a.credential}
	return cmd
}
