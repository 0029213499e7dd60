// Package demo_test runs the demo command as a user would.
package demo_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type demo struct {
	cmd     *exec.Cmd
	temp    string // its TMPDIR
	outFile string
	exited  chan struct{}
}

func start(t *testing.T, address string, flags ...string) *demo {
	t.Helper()
	// Open like /tmp, because the PostgreSQL of root runs as another user.
	temp, err := os.MkdirTemp("", "spoor-demo-test-")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	testbed.Must(t, os.Chmod(temp, 0o777|os.ModeSticky))

	d := &demo{temp: temp, outFile: filepath.Join(t.TempDir(), "out"), exited: make(chan struct{})}
	out, err := os.Create(d.outFile)
	testbed.Must(t, err)
	defer out.Close()
	d.cmd = exec.Command(testbed.SpoorBinary(t), append([]string{"demo", "--listen", address}, flags...)...)
	d.cmd.Env = append(os.Environ(), "TMPDIR="+temp)
	d.cmd.Stdout, d.cmd.Stderr = out, out
	d.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testbed.Must(t, d.cmd.Start())
	go func() {
		defer close(d.exited)
		_ = d.cmd.Wait() // the outcome is in ProcessState
	}()
	t.Cleanup(func() {
		_ = d.cmd.Process.Kill() // fails only if it has exited
		<-d.exited
		if t.Failed() {
			t.Log(d.output())
		}
	})
	return d
}

func (d *demo) output() string {
	text, _ := os.ReadFile(d.outFile) // it exists from the start
	return string(text)
}

// await waits until the output matches, and returns the expression's last group.
func (d *demo) await(t *testing.T, expr string) string {
	t.Helper()
	var match []string
	testbed.Eventually(t, func() error {
		exited := d.hasExited()
		if match = regexp.MustCompile(expr).FindStringSubmatch(d.output()); match != nil {
			return nil
		}
		if exited {
			t.Fatalf("the demo exited without printing %s", expr)
		}
		return fmt.Errorf("the demo has not printed %s", expr)
	})
	return match[len(match)-1]
}

func (d *demo) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

func (d *demo) exitCode(t *testing.T) int {
	t.Helper()
	select {
	case <-d.exited:
	case <-time.After(testbed.Patience):
		t.Fatal("the demo has not exited")
	}
	return d.cmd.ProcessState.ExitCode()
}

// pressCtrlC signals the whole process group, as a terminal does.
func (d *demo) pressCtrlC(t *testing.T) {
	t.Helper()
	testbed.Must(t, syscall.Kill(-d.cmd.Process.Pid, syscall.SIGINT))
	if code := d.exitCode(t); code != 0 {
		t.Errorf("exit status %d", code)
	}
	d.assertNothingLeft(t)
}

func (d *demo) assertNothingLeft(t *testing.T) {
	t.Helper()
	if files, err := os.ReadDir(d.temp); err != nil || len(files) > 0 {
		t.Errorf("left on disk: %v (%v)", files, err)
	}
	processes, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
	testbed.Must(t, err)
	for line := range strings.Lines(string(processes)) {
		if strings.Contains(line, d.temp) {
			t.Errorf("left running: %s", line)
		}
	}
}

func TestShowsEventsAndLeavesNothing(t *testing.T) {
	d := start(t, "127.0.0.1:0")
	d.await(t, `snapshot +shop\.public\.products +id=1 name="Compass" price=24\.90 stock=40`)
	d.await(t, `insert +shop\.public\.orders +id=1 .*status="placed"`)
	d.await(t, `update +shop\.public\.orders +id=1 status="placed" → "shipped"`)
	d.await(t, `(?s)delete +shop\.public\.orders +id=2 .*tombstone +shop\.public\.orders +\{"id":2\}`)

	calls := regexp.MustCompile(`(?m)^  curl (?:-X (\w+) )?(\S+)$`).FindAllStringSubmatch(d.output(), -1)
	if len(calls) == 0 {
		t.Error("the demo suggests no curl call")
	}
	calls = append(calls, []string{"the console", http.MethodGet, d.await(t, `in the console: (http\S+/ui/)`)})
	for _, call := range calls {
		request, err := http.NewRequestWithContext(t.Context(), call[1], call[2], nil)
		testbed.Must(t, err)
		reply, err := http.DefaultClient.Do(request)
		testbed.Must(t, err)
		testbed.Must(t, reply.Body.Close())
		if reply.StatusCode >= 300 {
			t.Errorf("%s: %s", call[0], reply.Status)
		}
	}
	d.await(t, `insert +shop\.public\.customers +id=4 `) // after the pause and the resume

	tail := append(strings.Fields(d.await(t, `spoor (tail .*)`)), "--from-beginning", "--to-end")
	if out, err := exec.Command(testbed.SpoorBinary(t), tail...).CombinedOutput(); err != nil || !strings.Contains(string(out), "insert   shop.public.orders") {
		t.Errorf("spoor %v: %v\n%s", tail, err, out)
	}

	database, err := url.Parse(d.await(t, `psql (\S+)`))
	testbed.Must(t, err)
	if files, _ := os.ReadDir(d.temp); len(files) == 0 {
		t.Error("the demo keeps its files where this test does not look")
	}
	d.pressCtrlC(t)
	if conn, err := net.Dial("tcp", database.Host); err == nil {
		_ = conn.Close()
		t.Error("PostgreSQL still listens")
	}
}

func TestCtrlCDuringStartUp(t *testing.T) {
	for stage, file := range map[string]string{
		"at once":          "",
		"in initdb":        "*/data/base",
		"once it is ready": "*/data/postmaster.opts",
	} {
		t.Run(stage, func(t *testing.T) {
			d := start(t, "127.0.0.1:0")
			d.await(t, "Starting")
			testbed.Eventually(t, func() error {
				if found, _ := filepath.Glob(filepath.Join(d.temp, file)); found == nil {
					return fmt.Errorf("there is no %s", file)
				}
				return nil
			})
			d.pressCtrlC(t)
		})
	}
}

func TestPortIsTaken(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer other.Close()
	d := start(t, other.Addr().String())
	d.await(t, regexp.QuoteMeta(other.Addr().String())+" is taken.*--listen")
	if code := d.exitCode(t); code != 1 {
		t.Errorf("exit status %d, want 1", code)
	}
	d.assertNothingLeft(t)
}

func TestShowsAvro(t *testing.T) {
	d := start(t, "127.0.0.1:0", "--avro")
	d.await(t, `snapshot +shop\.public\.products +id=1 name="Compass" price=24\.90 stock=40`)
	d.await(t, `insert +shop\.public\.orders +id=1 `)
	tail := strings.Fields(d.await(t, `spoor (tail .* --schema-registry .*)`))
	for args, want := range map[int]string{len(tail): `"name":"Compass","price":24.90`, 4: "base64:AAAAAA"} {
		args := append(tail[:args:args], "--from-beginning", "--to-end")
		if out, err := exec.Command(testbed.SpoorBinary(t), args...).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("spoor %v: want %s, got %v\n%s", args, want, err, out)
		}
	}
	d.pressCtrlC(t)
	d.assertNothingLeft(t)
}
