// Package testbed starts the real servers that spoor's black-box tests run
// against: PostgreSQL, MySQL, MariaDB, Apache Kafka, and a worker that is either
// the spoor binary or Kafka Connect with Debezium. All listen on free
// loopback ports.
//
// Whatever a test starts is stopped when the test ends, and its log is printed
// if the test failed. A server that cannot be had fails the test. A package that
// uses the testbed must call [Main] or [Suite] from its TestMain.
package testbed

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
)

// T is the part of [testing.TB] that the testbed uses. [Program] supplies one
// outside of tests.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Main runs a package's tests, stops the servers that they shared, and exits.
func Main(m interface{ Run() int }) {
	Program(func(T) {
		if m.Run() != 0 {
			wholeRun.testsFailed.Store(true)
		}
	})
}

// Suite is [Main] for tests that mostly wait, so that more of them than cores can run at
// once. The flag -parallel still prevails. setUp, if not nil, first starts servers for all
// of them. If a test fails, the logs of all shared servers are printed.
func Suite(m interface{ Run() int }, atOnce int, setUp func(T)) {
	_ = flag.Set("test.parallel", strconv.Itoa(atOnce)) // the flag exists, and the value is valid
	Program(func(t T) {
		if setUp != nil {
			setUp(t)
		}
		if m.Run() != 0 {
			t.Errorf("some tests failed")
		}
	})
}

// Program lets a command use the testbed. It calls run, stops whatever was
// started, also after a Ctrl-C, and exits, with status 1 if anything failed.
func Program(run func(T)) {
	ctx, done := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var finished atomic.Bool
	go func() {
		defer done()
		run(wholeRun)
		finished.Store(true)
	}()
	<-ctx.Done()
	done() // a second Ctrl-C ends the process at once
	wholeRun.close()
	if !finished.Load() || wholeRun.Failed() || wholeRun.testsFailed.Load() {
		os.Exit(1)
	}
	os.Exit(0)
}

// Attempt runs a part of a [Program], stops what that has started, and reports whether
// all went well. A failure ends only the part, and is not t's.
func Attempt(t T, part func(T)) (ok bool) {
	s := &scope{}
	t.Cleanup(s.close) // after a Ctrl-C
	var wg sync.WaitGroup
	wg.Go(func() { part(s) })
	wg.Wait()
	s.close()
	return !s.Failed()
}

// wholeRun owns what lives as long as the process.
var wholeRun = &scope{}

// A scope is a [T] that reports to standard error.
type scope struct {
	failed atomic.Bool
	// testsFailed is apart from failed so that one test's failure does not
	// print the logs of every shared server.
	testsFailed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (s *scope) Helper()      {}
func (s *scope) Failed() bool { return s.failed.Load() }

func (s *scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *scope) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.Logf(format, args...)
}

func (s *scope) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

func (s *scope) close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		var wg sync.WaitGroup
		wg.Go(cleanup) // a Fatalf in it ends only that goroutine
		wg.Wait()
	}
}

// A shared value is made by the first test that asks for it, and lives until the
// process ends.
type shared[V any] struct {
	once  sync.Once
	value V
	ok    bool
}

func (s *shared[V]) get(t T, what string, create func(T) V) V {
	t.Helper()
	s.once.Do(func() {
		owner := &outliving{t}
		defer func() { owner.T = wholeRun }() // the test will have ended when the cleanups report
		s.value = create(owner)
		s.ok = true
	})
	if !s.ok {
		t.Fatalf("%s is missing: see the first test that failed", what)
	}
	return s.value
}

// Shared returns a function that gives all tests one value, such as a server. The first
// to ask makes it, and it lives until the process ends.
func Shared[V any](what string, create func(T) V) func(T) V {
	var s shared[V]
	return func(t T) V {
		t.Helper()
		return s.get(t, what, create)
	}
}

// outliving reports to a test, but leaves cleaning up to the end of the process.
type outliving struct{ T }

func (*outliving) Cleanup(f func()) { wholeRun.Cleanup(f) }

var nameCounter atomic.Int64

// UniqueName returns stem with a suffix that no other call in this process
// gives. It is valid as the name of a topic, a database or a slot if stem is, and
// is never a prefix of another such name.
func UniqueName(stem string) string {
	return fmt.Sprintf("%s_%04d", stem, nameCounter.Add(1))
}

func must(t T, err error, doing string) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", doing, err)
	}
}

func tempDir(t T, name string) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "spoor-"+name+"-")
	must(t, err, "make a folder")
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
