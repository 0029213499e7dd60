package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
)

// A tiny is a module of a few instructions, which compiles at once even under the
// race detector. Its memory is zeros, and so starts with a reply of no records.
type tiny struct {
	// Each runs before its function returns that reply. They may call function 0,
	// which is the import, and 5, which is the helper.
	start, process, end, helper string
	// importing has the module and the name of a function of four i32.
	importing [2]string
	// reply is what process returns instead, and data is at address 256.
	reply, data string
	prelude     bool
}

func vector(items ...string) string { return string(rune(len(items))) + strings.Join(items, "") }
func sized(s string) string         { return string(appendSized(nil, []byte(s))) }

func (m tiny) bytes() []byte {
	importing := cmp.Or(m.importing, [2]string{wasiModule, "fd_write"})
	const noRecords = "\x42\x05\x0b"
	result := noRecords
	if m.reply != "" { // 256 << 32 | its length
		m.data, result = m.reply, "\x42\x80\x02\x42\x20\x86\x42"+string([]byte{byte(len(m.reply)) | 0x80, 0})+"\x84\x0b"
	}
	prelude := ""
	if m.prelude {
		prelude = "\x08" + sized("\x05")
	}
	body := func(code string) string { return sized("\x00" + code) }
	return []byte(magic +
		"\x01" + sized(vector("\x60\x04\x7f\x7f\x7f\x7f\x01\x7f", "\x60\x01\x7f\x01\x7f", "\x60\x01\x7f\x01\x7e", "\x60\x00\x00")) +
		"\x02" + sized(vector(sized(importing[0])+sized(importing[1])+"\x00\x00")) +
		"\x03" + sized(vector("\x01", "\x02", "\x02", "\x02", "\x03")) +
		"\x05" + sized(vector("\x00\x01")) +
		"\x07" + sized(vector(sized("memory")+"\x02\x00", sized(exportBuffer)+"\x00\x01", sized(exportStart)+"\x00\x02", sized(exportProcess)+"\x00\x03", sized(exportEnd)+"\x00\x04")) +
		prelude +
		"\x0a" + sized(vector(body("\x41\x80\x08\x0b"), body(m.start+noRecords), body(m.process+result), body(m.end+noRecords), body(m.helper+"\x0b"))) +
		"\x0b" + sized(vector("\x00\x41\x80\x02\x0b"+sized(m.data))))
}

const (
	forever    = "\x03\x40\x0c\x00\x0b"
	callHelper = "\x10\x05"
	// printData writes, to the descriptor in its %c, what the vector at 256 points to.
	printData = "\x41%c\x41\x80\x02\x41\x01\x41\x20\x10\x00"
	// trapUnless takes a number, and traps unless it is that in its %c.
	trapUnless = "\x41%c\x47\x04\x40\x00\x0b"
)

func printing(text string) string {
	return string(abi.AppendU32(abi.AppendU32(nil, 264), uint32(len(text)))) + text
}

func start(ctx context.Context, t *testing.T, module []byte, log *slog.Logger, pairs ...string) (connect.Session, error) {
	t.Helper()
	dir, raw := t.TempDir(), map[string]string{}
	if err := os.WriteFile(filepath.Join(dir, "m.wasm"), module, 0o600); err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(pairs, 2) {
		raw[pair[0]] = pair[1]
	}
	cfg, _ := settings.Parse(raw)
	p, _ := Path{dir}.Find("m")
	return p.Start(ctx, cfg, log)
}

var (
	quiet  = slog.New(slog.DiscardHandler)
	insert = &connect.Operation{Kind: connect.OpInsert, After: connect.Text("row")}
)

func TestABrokenModuleIsAFault(t *testing.T) {
	const slow = "ran for more than 200ms in one call"
	// A count at address 64 keeps the recursion 60 deep, so it makes 2^60 calls.
	count := func(op string) string { return "\x41\xc0\x00\x41\xc0\x00\x28\x02\x00\x41\x01" + op + "\x36\x02\x00" }
	branching := "\x41\xc0\x00\x28\x02\x00\x41\x3c\x48\x04\x40" + count("\x6a") + callHelper + callHelper + count("\x6b") + "\x0b"
	for name, c := range map[string]struct {
		tiny
		want string
	}{
		"a trap":                   {tiny{process: "\x00"}, "trapped: wasm error: unreachable"},
		"a trap after some words":  {tiny{process: fmt.Sprintf(printData, 2) + "\x00", data: printing("panic: \x1bboom")}, "It printed: panic: ?boom"},
		"a read beyond its memory": {tiny{process: "\x41\x7f\x28\x02\x00\x1a"}, "out of bounds memory access"},
		"a loop":                   {tiny{process: forever}, slow},
		"a loop of large fills":    {tiny{process: "\x03\x40\x41\x00\x41\x00\x41\x80\x80\x04\xfc\x0b\x00\x0c\x00\x0b"}, slow},
		"a recursion with no loop": {tiny{process: callHelper, helper: branching}, slow},
		"an endless recursion":     {tiny{process: callHelper, helper: callHelper}, "stack overflow"},
		"a hunger for memory":      {tiny{process: "\x03\x40\x41\x01\x40\x00\x41\x7f\x47\x0d\x00\x0b\x00"}, "ran out of its 1048576 bytes of memory"},
		"a reply outside":          {tiny{process: "\x42\x7f\x0f"}, "it lies outside the module's memory"},
		"an empty reply":           {tiny{process: "\x42\x00\x0f"}, "it ends too early"},
		"an unknown status":        {tiny{reply: "\x07"}, "its status is 7"},
		"a record too few":         {tiny{reply: "\x00\x01\x00\x00\x00"}, "it ends too early"},
		"a flood of records":       {tiny{reply: "\x00\xff\xff\xff\xff"}, "it claims 4294967295 records"},
		"bytes to spare":           {tiny{reply: "\x00\x00\x00\x00\x00abc"}, "3 bytes follow its last record"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := start(t.Context(), t, c.bytes(), quiet, "wasm.timeout.ms", "600000", "wasm.memory.bytes", "1048576")
			if err != nil {
				t.Fatal(err)
			}
			if c.want == slow {
				s.(*session).sandbox.timeout = 200 * time.Millisecond
			}
			if _, err = s.Process(insert); !isFault(err) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a fault with %q", err, c.want)
			}
			if err := s.Close(); err != nil {
				t.Errorf("close: %v", err)
			}
		})
	}
}

func TestALoopHoldsUpNeitherTheCollectorNorAStop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := start(ctx, t, tiny{process: forever}.bytes(), quiet, "wasm.timeout.ms", "3600000")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	go func() {
		for range 5 {
			time.Sleep(10 * time.Millisecond)
			runtime.GC() // stops the world, and so would never return
		}
		cancel()
	}()
	if _, err := s.Process(insert); err == nil || !strings.Contains(err.Error(), "context canceled") {
		t.Errorf("got %v", err)
	}
}

// The host's work burns no fuel, so thousands of slow calls would outlast any limit.
func TestAStoppedModuleGetsNoFurtherThanItsNextCallOfTheHost(t *testing.T) {
	s, err := start(t.Context(), t, tiny{process: fmt.Sprintf(printData, 1) + "\x1a", data: printing("x")}.bytes(), quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Process(insert); err != nil {
		t.Fatal(err)
	}
	s.(*session).sandbox.module.ExportedGlobal(exportStop).(api.MutableGlobal).Set(1)
	if _, err := s.Process(insert); !isFault(err) {
		t.Errorf("got %v", err)
	}
}

func TestAModuleHasNoFilesAndNoSockets(t *testing.T) {
	const badDescriptor = 8
	for _, m := range []tiny{
		// Folders and sockets that a host shares get the descriptors from 3 on.
		{process: fmt.Sprintf(printData+trapUnless, 3, badDescriptor), data: printing("x")},
		{process: fmt.Sprintf(printData+trapUnless, 3, badDescriptor), data: printing("x"), importing: [2]string{wasiModule, "fd_read"}},
	} {
		s, err := start(t.Context(), t, m.bytes(), quiet)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.Process(insert); err != nil {
			t.Error(err)
		}
		_ = s.Close()
	}
}

func TestAModulesErrorAndOutputAreNoFault(t *testing.T) {
	var log strings.Builder
	m := tiny{reply: string(abi.AppendText(abi.AppendText([]byte{abi.Failed}, ""), "no region"))}
	s, err := start(t.Context(), t, m.bytes(), quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Process(insert); isFault(err) || fmt.Sprint(err) != "no region" {
		t.Errorf("got %v", err)
	}
	m = tiny{end: fmt.Sprintf(printData, 1) + "\x1a", data: printing("goodbye")}
	if s, err = start(t.Context(), t, m.bytes(), slog.New(slog.NewTextHandler(&log, nil))); err == nil {
		err = s.Close()
	}
	if err != nil || !strings.Contains(log.String(), "text=goodbye") {
		t.Errorf("got %v, and the log %q", err, &log)
	}
}

func TestAModuleThatCannotStart(t *testing.T) {
	renamed := func(from, to string) []byte { return []byte(strings.Replace(string(tiny{}.bytes()), from, to, 1)) }
	for want, module := range map[string][]byte{
		"it is no WebAssembly module":            []byte("PK\x03\x04"),
		"it is cut short":                        tiny{}.bytes()[:60],
		`it imports "connect" from "env"`:        tiny{importing: [2]string{"env", "connect"}}.bytes(),
		`"sock_open" is not exported`:            tiny{importing: [2]string{wasiModule, "sock_open"}}.bytes(),
		"it does not export spoor_v1_end(i32)":   renamed(exportEnd, "spoor_v2_end"),
		"-buildmode=c-shared":                    renamed("memory\x02\x00", "_start\x00\x05"),
		"needs 6553600 bytes of memory":          renamed("\x05\x03\x01\x00\x01", "\x05\x03\x01\x00\x64"),
		"section 1 claims more items":            renamed("\x04\x60\x04", "\x7f\x60\x04"),
		"it has more than 50000 locals":          renamed("\x00\x41\x80\x08\x0b", "\x01\xff\xff\x7f\x7f"),
		"it grows a table":                       tiny{helper: "\xfc\x0f\x00"}.bytes(),
		"there is no global 1":                   tiny{helper: "\x41\x00\x24\x01"}.bytes(),
		"ran for more than 100ms":                tiny{start: forever}.bytes(),
		"the module ran for more than 100ms in ": tiny{prelude: true, helper: forever}.bytes(),
	} {
		if _, err := start(t.Context(), t, module, quiet, "wasm.timeout.ms", "100", "wasm.memory.bytes", "1048576"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if e, _ := theEngine(); len(e.programs) > maxIdle {
		t.Errorf("%d programs are kept", len(e.programs))
	}
}

func FuzzMeter(f *testing.F) {
	f.Add(tiny{process: forever, prelude: true, helper: "\x41\x00\x41\x00\x41\x00\xfc\x0b\x00"}.bytes())
	f.Add(tiny{start: callHelper, reply: "\x01no"}.bytes())
	f.Fuzz(func(t *testing.T, module []byte) {
		fuzzing.Bounded(t, len(module), func() {
			if metered, err := addMeter(module); (err == nil) == (metered == nil) {
				t.Fatalf("got %d bytes and %v", len(metered), err)
			}
		})
	})
}

func TestOnlyModulesOnThePathAreFound(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"on/a.wasm", "on/B.WASM", "on/c.jar", "on/d.wasm/e.wasm", "off.wasm", "single.wasm"} {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	path := ParsePath(fmt.Sprintf(" %s/missing, %[1]s/on ,,%[1]s/single.wasm", dir))
	if got := fmt.Sprint(path.Names()); got != "[B.WASM a.wasm single.wasm]" {
		t.Errorf("got %s", got)
	}
	for name, want := range map[string]bool{"a": true, "a.wasm": true, "B": true, "../off.wasm": false, filepath.Join(dir, "off.wasm"): false, "": false} {
		if _, found := path.Find(name); found != want {
			t.Errorf("%q: found is %t", name, found)
		}
	}
}

func isFault(err error) bool {
	_, fatal := errors.AsType[*connect.FatalError](err)
	return fatal
}
