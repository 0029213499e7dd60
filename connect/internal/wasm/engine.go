package wasm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/spoorcdc/spoor/connect/internal/contain"
)

const (
	wasiModule, hostModule = wasi_snapshot_preview1.ModuleName, "spoor_v1"

	// maxIdle modules stay compiled with no instance, since validation, the start of
	// a connector and that of its task follow each other.
	maxIdle = 4
)

// An engine compiles each module once for all tasks.
type engine struct {
	runtime wazero.Runtime

	mu       sync.Mutex
	programs []*program // the one used last comes last
}

type program struct {
	sum      [sha256.Size]byte
	compiled func() (wazero.CompiledModule, error)
	users    int
}

// theEngine costs nothing until a module is used.
var theEngine = sync.OnceValues(func() (*engine, error) {
	ctx := context.Background()
	e := &engine{runtime: wazero.NewRuntime(ctx)}
	_, err := wasi_snapshot_preview1.Instantiate(ctx, e.runtime)
	if err == nil {
		_, err = e.runtime.NewHostModuleBuilder(hostModule).NewFunctionBuilder().WithFunc(describeSchema).Export("schema").Instantiate(ctx)
	}
	return e, err
})

// load reads the file each time, so that a restart picks up a new version. The
// caller releases the program, which may have failed to compile.
func (e *engine) load(file string) (*program, error) {
	module, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p := &program{sum: sha256.Sum256(module)}
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.programs, func(known *program) bool { return known.sum == p.sum }); i >= 0 {
		p = e.programs[i]
		e.programs = slices.Delete(e.programs, i, i+1)
	} else {
		p.compiled = sync.OnceValues(func() (wazero.CompiledModule, error) {
			return contain.Call(context.Background(), func() (wazero.CompiledModule, error) { return e.compile(module) })
		})
	}
	p.users++
	e.programs = append(e.programs, p)
	return p, nil
}

func (e *engine) release(p *program) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.users--
	idle := 0
	for i, p := range slices.Backward(e.programs) {
		if p.users > 0 {
			continue
		}
		if idle++; idle > maxIdle {
			if compiled, err := p.compiled(); err == nil {
				_ = compiled.Close(context.Background()) // it only frees memory
			}
			e.programs = slices.Delete(e.programs, i, i+1)
		}
	}
}

func (e *engine) compile(module []byte) (wazero.CompiledModule, error) {
	metered, err := addMeter(module)
	if err != nil {
		return nil, err
	}
	compiled, err := e.runtime.CompileModule(context.Background(), metered)
	if err != nil {
		return nil, err
	}
	if err := checkExports(compiled); err != nil {
		_ = compiled.Close(context.Background()) // err is the one that matters
		return nil, err
	}
	return compiled, nil
}

// The functions that a module exports.
const (
	exportInitialize = "_initialize"
	exportBuffer     = "spoor_v1_buffer"
	exportStart      = "spoor_v1_start"
	exportProcess    = "spoor_v1_process"
	exportEnd        = "spoor_v1_end"
)

func checkExports(m wazero.CompiledModule) error {
	functions := m.ExportedFunctions()
	if functions["_start"] != nil && functions[exportInitialize] == nil {
		return errors.New("it is a program, and must be a library with no _start; in Go, build it with -buildmode=c-shared")
	}
	for _, name := range []string{exportBuffer, exportStart, exportProcess, exportEnd} {
		result := api.ValueTypeI64
		if name == exportBuffer {
			result = api.ValueTypeI32
		}
		if f := functions[name]; f == nil || !slices.Equal(f.ParamTypes(), []api.ValueType{api.ValueTypeI32}) || !slices.Equal(f.ResultTypes(), []api.ValueType{result}) {
			return fmt.Errorf("it does not export %s(i32) -> %s; see docs/module-interface.md", name, api.ValueTypeName(result))
		}
	}
	if m.ExportedMemories()["memory"] == nil {
		return fmt.Errorf("it does not export its memory as %q", "memory")
	}
	return nil
}
