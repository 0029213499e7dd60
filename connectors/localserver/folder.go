package localserver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// A Folder holds everything of one server. A shell watches over it, which waits
// for the end of its input, then stops the server and removes the folder. The
// input ends however this process does, so even kill -9 leaves nothing behind.
type Folder struct {
	// Path is absolute.
	Path string

	janitor *exec.Cmd
	input   io.Closer
}

// NewFolder creates a folder for a server of the given kind. The shell command
// stop ends that server at once; it gets the folder as $1, and args from $2 on.
func (a Account) NewFolder(kind, stop string, args ...string) (*Folder, error) {
	parent := ""
	if info, err := os.Stat(os.TempDir()); os.Geteuid() == 0 && err == nil && info.Mode().Perm()&0o001 == 0 {
		parent = "/tmp" // the server's user is not let into root's own TMPDIR
	}
	dir, err := os.MkdirTemp(parent, "spoor-"+kind+"-")
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: dir}
	if err := f.watch(a, stop, args); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return f, nil
}

func (f *Folder) watch(owner Account, stop string, args []string) (err error) {
	if err := owner.Own(f.Path); err != nil {
		return err
	}
	script := `read -r _; ` + stop + `; rm -rf "$1"`
	f.janitor = owner.Adopt(exec.Command("/bin/sh", append([]string{"-c", script, "sh", f.Path}, args...)...))
	if f.input, err = f.janitor.StdinPipe(); err != nil {
		return err
	}
	if err := f.janitor.Start(); err != nil {
		return fmt.Errorf("start a shell: %w", err)
	}
	return nil
}

// Join returns the path of something in the folder.
func (f *Folder) Join(names ...string) string { return filepath.Join(f.Path, filepath.Join(names...)) }

// Log returns what the processes started in the folder have printed so far.
func (f *Folder) Log() string {
	text, _ := os.ReadFile(f.Join("log")) // no file means nothing was logged
	return string(text)
}

// Remove removes the folder. Further calls do nothing.
func (f *Folder) Remove() error {
	if f.janitor == nil {
		return nil
	}
	err := errors.Join(f.input.Close(), f.janitor.Wait())
	f.janitor = nil
	if err != nil {
		return fmt.Errorf("remove %s: %w", f.Path, err)
	}
	return nil
}
