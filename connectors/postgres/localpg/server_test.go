package localpg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const parentRole = "LOCALPG_TEST_PARENT"

// TestMain doubles as a program that starts a server and waits to be killed.
func TestMain(m *testing.M) {
	if os.Getenv(parentRole) == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), Options{})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(s.postmaster.Pid(), s.folder.Path, s.URL("postgres"))
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = s.Close()
}

// query returns the first value that the last statement of sql gives.
func query(ctx context.Context, url, sql string) (string, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func expect(t *testing.T, s *Server, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), s.URL("postgres"), sql); err != nil || got != want {
		t.Fatalf("%s: got %q, %v; want %q", sql, got, err, want)
	}
}

func start(t *testing.T, opts Options) *Server {
	t.Helper()
	s, err := Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(s.folder.Path); !os.IsNotExist(err) {
			t.Errorf("%s is left after Close", s.folder.Path)
		}
	})
	return s
}

func TestServer(t *testing.T) {
	s := start(t, Options{Password: "p@ss word", Settings: map[string]string{"cluster_name": `it's a \`}})
	expect(t, s, "SHOW wal_level", "logical")
	expect(t, s, "SHOW cluster_name", `it's a \`)
	expect(t, s, "CREATE TABLE t AS SELECT 7 AS n; TABLE t", "7")

	t.Run("wants the password", func(t *testing.T) {
		url := fmt.Sprintf("postgres://postgres:wrong@127.0.0.1:%d", s.Port())
		if _, err := query(t.Context(), url, "SELECT 1"); err == nil {
			t.Error("a wrong password was accepted")
		}
	})
	t.Run("stops cleanly", func(t *testing.T) {
		if err := s.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
		if _, err := query(t.Context(), s.URL("postgres"), "SELECT 1"); err == nil {
			t.Error("a stopped server answered")
		}
		if err := s.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		expect(t, s, "TABLE t", "7")
		if strings.Contains(s.Log(), "automatic recovery") {
			t.Errorf("recovery after a clean stop:\n%s", s.Log())
		}
	})
	t.Run("recovers from a crash", func(t *testing.T) {
		s.Crash()
		if err := s.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		expect(t, s, "TABLE t", "7")
		if !strings.Contains(s.Log(), "automatic recovery") {
			t.Errorf("no recovery after a crash:\n%s", s.Log())
		}
	})
	t.Run("has a standby", func(t *testing.T) {
		expect(t, start(t, Options{StandbyOf: s}), "SELECT n FROM t WHERE pg_is_in_recovery()", "7")
	})
}

func TestStartSaysWhyItFailed(t *testing.T) {
	for want, opts := range map[string]Options{
		"does not hold PostgreSQL": {BinDir: t.TempDir()},
		"no_such_setting":          {Settings: map[string]string{"no_such_setting": "1"}},
	} {
		if _, err := Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestFindByVersion(t *testing.T) {
	dir, err := Find("")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Find(majorVersion(dir)); got != dir {
		t.Errorf("Find(%q) = %q, %v; want %q", majorVersion(dir), got, err, dir)
	}
	if got, err := Find("1"); err == nil {
		t.Errorf("found version 1 in %s", got)
	}
}

func TestNothingOutlivesTheParent(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentRole+"=1")
	parent.Stderr = os.Stderr
	if _, err := parent.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	var dir, url string
	if _, err := fmt.Fscan(bufio.NewReader(out), &pid, &dir, &url); err != nil {
		t.Fatal(err)
	}
	if group, err := syscall.Getpgid(pid); err != nil || group != pid {
		t.Errorf("server %d is in process group %d (%v), where a Ctrl-C would reach it", pid, group, err)
	}

	_ = parent.Process.Kill()
	_ = parent.Wait()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		_, queryErr := query(t.Context(), url, "SELECT 1")
		_, statErr := os.Stat(dir)
		if queryErr != nil && os.IsNotExist(statErr) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after the parent's death: query gives %v, folder gives %v", queryErr, statErr)
		}
	}
}
