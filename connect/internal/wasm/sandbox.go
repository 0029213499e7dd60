package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"
)

const (
	pageSize = 64 << 10
	// maxOutput is how much is kept of what a module prints in one call.
	maxOutput = 4 << 10
)

// A sandbox is one instance of a module. It has clocks and random bytes, and no
// files, sockets, arguments or environment.
type sandbox struct {
	ctx     context.Context
	module  api.Module
	timeout time.Duration
	log     *slog.Logger

	memory   memory
	output   output
	watchdog *time.Timer
	unwatch  func() bool
	stack    [1]uint64
}

func newSandbox(ctx context.Context, runtime wazero.Runtime, compiled wazero.CompiledModule, limit uint64, timeout time.Duration, log *slog.Logger) (*sandbox, error) {
	s := &sandbox{ctx: ctx, timeout: timeout, log: log, memory: memory{limit: limit}}
	if needs := uint64(compiled.ExportedMemories()["memory"].Min()) * pageSize; needs > limit {
		return nil, fmt.Errorf("the module needs %d bytes of memory to start; raise processor.%s", needs, memoryLimit.Name())
	}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader).WithStdout(&s.output).WithStderr(&s.output)
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return &s.memory })
	var err error
	if s.module, err = runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, allocator), compiled, config); err != nil {
		return nil, fmt.Errorf("the module cannot be instantiated: %w", err)
	}
	flag := s.module.ExportedGlobal(exportStop).(api.MutableGlobal)
	stop := sync.OnceFunc(func() { flag.Set(1) })
	s.watchdog, s.unwatch = time.AfterFunc(math.MaxInt64, stop), context.AfterFunc(ctx, stop)
	return s, nil
}

func (s *sandbox) close() {
	s.watchdog.Stop()
	s.unwatch()
	_ = s.module.Close(s.ctx) // it holds nothing but memory
}

// call runs a function with at most one argument and one result. After an error,
// the module is in no state to be called again.
func (s *sandbox) call(f api.Function, argument uint32) (uint64, error) {
	s.stack[0], s.output, s.memory.refused = uint64(argument), s.output[:0], false
	s.watchdog.Reset(s.timeout)
	err := f.CallWithStack(s.ctx, s.stack[:])
	inTime := s.watchdog.Stop()
	if err == nil && inTime {
		if len(s.output) > 0 {
			s.log.Info("The module has printed", "text", s.output.text())
		}
		return s.stack[0], nil
	}
	exit, exited := errors.AsType[*sys.ExitError](err)
	switch {
	case !inTime:
		return 0, fmt.Errorf("the module ran for more than %v in one call; if it is not in a loop, raise processor.%s", s.timeout, timeLimit.Name())
	case s.ctx.Err() != nil:
		return 0, s.ctx.Err()
	case s.memory.refused:
		return 0, fmt.Errorf("the module ran out of its %d bytes of memory; if it has no leak, raise processor.%s", s.memory.limit, memoryLimit.Name())
	case exited:
		err = fmt.Errorf("the module exited with status %d", exit.ExitCode())
	default:
		err = fmt.Errorf("the module trapped: %w", err)
	}
	if len(s.output) > 0 {
		err = fmt.Errorf("%w\nIt printed: %s", err, s.output.text())
	}
	return 0, err
}

// memory is a module's, and grows up to a limit.
type memory struct {
	bytes   []byte
	limit   uint64
	refused bool
}

func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		m.refused = true
		return nil
	}
	if size > uint64(cap(m.bytes)) || m.bytes == nil {
		m.bytes = append(make([]byte, 0, min(size+size/2, m.limit)), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

func (m *memory) Free() { m.bytes = nil }

type output []byte

func (o *output) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), maxOutput-len(*o))]...)
	return len(p), nil
}

func (o *output) text() string { return printable(string(*o)) }

// printable copies a module's text, so that it is safe in a log or a status.
func printable(s string) string {
	return strings.Clone(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, strings.TrimSpace(s[:min(len(s), maxOutput)])))
}
