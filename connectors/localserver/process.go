package localserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A Process is one run of a server. Stop and Crash do nothing to one that is nil
// or has exited.
type Process struct {
	folder  *Folder
	process *os.Process
	crash   syscall.Signal
	exited  chan struct{} // closed once process has been waited for
}

// Start starts a command that an [Account] has adopted, with its output in the
// folder's log. The signal crash must end it at once.
func (f *Folder) Start(cmd *exec.Cmd, crash syscall.Signal) (*Process, error) {
	log, err := os.OpenFile(f.Join("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd, crash)

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// To the kernel the parent is the thread that forked, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the log says more than the exit status
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &Process{f, cmd.Process, crash, exited}, nil
}

// Pid returns the id of the process.
func (p *Process) Pid() int { return p.process.Pid }

// Await polls ready until it is true.
func (p *Process) Await(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-p.exited:
			return fmt.Errorf("the server exited: %s", strings.TrimSpace(p.folder.Log()))
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Stop sends a signal and waits for the exit. If ctx ends first, it crashes the
// process and returns the context's error.
func (p *Process) Stop(ctx context.Context, signal syscall.Signal) error {
	if p == nil {
		return nil
	}
	if err := p.process.Signal(signal); err != nil { // only if it has exited
		<-p.exited
		return nil
	}
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		p.Crash()
		return ctx.Err()
	}
}

// Crash ends the process at once, and waits for that.
func (p *Process) Crash() {
	if p == nil {
		return
	}
	_ = p.process.Signal(p.crash) // fails only if it has exited
	<-p.exited
}
