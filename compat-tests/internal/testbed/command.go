package testbed

import (
	"os"
	"os/exec"
)

// A Command is a run of a program that a test watches, such as spoor move.
type Command struct{ *Process }

// Launch starts a program in an empty folder, with further variables as NAME=value.
func Launch(t T, env []string, program string, args ...string) *Command {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	c := &Command{newProcess(t, cmd.String(), tempDir(t, "command"), cmd, nil)}
	c.Launch(t)
	return c
}

// Move starts spoor move from this worker's cluster. to may be nil for --check.
func (w *Worker) Move(t T, to *Worker, args ...string) *Command {
	t.Helper()
	all := []string{"move", "--watch=500ms", "--from", w.URL}
	if to != nil {
		all = append(all, "--to", to.URL)
	}
	return Launch(t, nil, SpoorBinary(t), append(all, args...)...)
}

// Succeeds waits for exit status 0, and returns the output.
func (c *Command) Succeeds(t T) string {
	t.Helper()
	return c.exits(t, 0)
}

// Fails waits for exit status 1, and returns the output.
func (c *Command) Fails(t T) string {
	t.Helper()
	return c.exits(t, 1)
}

func (c *Command) exits(t T, status int) string {
	t.Helper()
	if state := c.Wait(t); state.ExitCode() != status {
		t.Fatalf("%s has ended with %s, want %d:\n%s", c.name, state, status, c.Log())
	}
	return c.Log()
}
