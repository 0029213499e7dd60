package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A Process is a server that a test can stop, kill, freeze and start again with
// the same arguments, files and ports. Its log runs on across restarts.
type Process struct {
	name     string
	template *exec.Cmd // never run itself
	logFile  string
	ready    func() error
	current  atomic.Pointer[incarnation]
}

// An incarnation is one run of a process.
type incarnation struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// newProcess returns a process that has not been started. It logs into dir.
func newProcess(t T, name, dir string, cmd *exec.Cmd, ready func() error) *Process {
	p := &Process{name: name, template: cmd, logFile: filepath.Join(dir, "log"), ready: ready}
	t.Cleanup(func() {
		p.Kill(t)
		log := p.Log()
		if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			report, _, _ = strings.Cut(report, "==================")
			t.Errorf("%s has a data race:%s", name, report)
		}
		logIfFailed(t, name, log)
	})
	return p
}

// Start starts the process and waits until it serves.
func (p *Process) Start(t T) {
	t.Helper()
	p.Launch(t)
	p.AwaitReady(t)
}

// Launch starts the process and returns at once.
func (p *Process) Launch(t T) {
	t.Helper()
	if p.Running() {
		t.Fatalf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err, "open the log")
	defer log.Close()
	cmd := exec.Command(p.template.Path, p.template.Args[1:]...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = p.template.Env, filepath.Dir(p.logFile), childAttributes()
	cmd.Stdout, cmd.Stderr = log, log

	next, started := &incarnation{cmd, make(chan struct{})}, make(chan error)
	go func() {
		// To the kernel the parent is the thread that forked, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(next.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
		}
	}()
	must(t, <-started, "start "+p.name)
	p.current.Store(next)
}

// AwaitReady waits until the process serves.
func (p *Process) AwaitReady(t T) {
	t.Helper()
	p.eventually(t, p.ready)
}

// AwaitLog waits until the log contains text.
func (p *Process) AwaitLog(t T, text string) {
	t.Helper()
	p.eventually(t, func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("%s has not logged %q", p.name, text)
		}
		return nil
	})
}

// eventually is [Eventually] that gives up as soon as the process exits.
func (p *Process) eventually(t T, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		running := p.Running()
		err := check()
		if err != nil && !running {
			t.Fatalf("%s is not running: %v", p.name, err)
		}
		return err
	})
}

// Stop sends SIGTERM, and fails the test unless the process then exits cleanly.
func (p *Process) Stop(t T) {
	t.Helper()
	const javaAfterSIGTERM = 128 + int(syscall.SIGTERM)
	p.signal(t, syscall.SIGTERM)
	if state := p.Wait(t); !state.Success() && state.ExitCode() != javaAfterSIGTERM {
		t.Errorf("%s did not stop cleanly: %s", p.name, state)
	}
}

// Kill ends the process as kill -9 does, if it is running.
func (p *Process) Kill(t T) {
	t.Helper()
	if p.Running() {
		_ = p.current.Load().cmd.Process.Kill() // fails only if it has exited
		p.Wait(t)
	}
}

// Restart stops the process if it is running, and starts it again.
func (p *Process) Restart(t T) {
	t.Helper()
	if p.Running() {
		p.Stop(t)
	}
	p.Start(t)
}

// Freeze suspends the process. Its connections stay open, and nothing answers.
func (p *Process) Freeze(t T) {
	t.Helper()
	p.signal(t, syscall.SIGSTOP)
	// On a busy machine its threads run on for a while after the signal is sent.
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.PID(), &status, syscall.WUNTRACED, nil)
	if err != nil || !status.Stopped() {
		t.Fatalf("%s did not freeze: status %#x, %v", p.name, status, err)
	}
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw(t T) {
	t.Helper()
	p.signal(t, syscall.SIGCONT)
}

// Wait waits for the process to exit, and returns its exit status and resource use.
func (p *Process) Wait(t T) *os.ProcessState {
	t.Helper()
	current := p.current.Load()
	select {
	case <-current.exited:
	case <-time.After(Patience):
		t.Fatalf("%s has not exited after %s", p.name, Patience)
	}
	return current.cmd.ProcessState
}

// Running reports whether the process has been started and has not exited since.
func (p *Process) Running() bool {
	current := p.current.Load()
	if current == nil {
		return false
	}
	select {
	case <-current.exited:
		return false
	default:
		return true
	}
}

// PID returns the id that the process got at its latest start.
func (p *Process) PID() int { return p.current.Load().cmd.Process.Pid }

// Log returns all that the process has written to its standard output and error.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logFile) // no file means nothing was logged
	return string(text)
}

func (p *Process) signal(t T, sig syscall.Signal) {
	t.Helper()
	if !p.Running() {
		t.Fatalf("%s is not running", p.name)
	}
	must(t, p.current.Load().cmd.Process.Signal(sig), "signal "+p.name)
}

// logIfFailed prints the end of a server's log if the test has failed. With
// SPOOR_TEST_LOGS set it prints all of the log, whatever the outcome.
func logIfFailed(t T, name, log string) {
	const lines = 60
	if os.Getenv("SPOOR_TEST_LOGS") != "" {
		t.Logf("log of %s:\n%s", name, log)
	} else if t.Failed() {
		// Connect logs each request, and a test that waited in vain has made many.
		all := slices.DeleteFunc(strings.SplitAfter(log, "\n"), func(line string) bool { return strings.Contains(line, "Go-http-client") })
		t.Logf("end of the log of %s:\n%s", name, strings.Join(all[max(0, len(all)-lines):], ""))
	}
}
