package localpg

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

// A janitor is a shell that waits for the end of its input, then stops a server
// and removes its folder. The input ends however this process does, so even
// kill -9 leaves nothing behind.
type janitor struct {
	cmd   *exec.Cmd
	input io.Closer
}

const janitorScript = `read -r _; "$1" stop -m immediate -D "$2/data"; rm -rf "$2"`

func startJanitor(owner account, binDir, dir string) (*janitor, error) {
	cmd := owner.adopt(exec.Command("/bin/sh", "-c", janitorScript, "sh", filepath.Join(binDir, "pg_ctl"), dir))
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start a shell: %w", err)
	}
	return &janitor{cmd, input}, nil
}

func (j *janitor) sweep() error {
	return errors.Join(j.input.Close(), j.cmd.Wait())
}
