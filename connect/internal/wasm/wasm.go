// Package wasm makes processors of WebAssembly modules, which run in a sandbox
// with limits on memory and time. docs/module-interface.md specifies their interface.
package wasm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

var (
	settings = new(connect.Settings)

	memoryLimit = settings.Int("wasm.memory.bytes", connect.Long, pageSize, 1<<31-1).Default("67108864").
			Doc("The most memory that the module may have.")
	timeLimit = settings.Millis("wasm.timeout.ms", connect.Long, 1).Default("10000").
			Doc("The longest that one call of the module may take.")
	ownSettings = settings.String("<setting>").Doc("A setting of the module's own.")
)

// A Path lists folders of modules, and single modules.
type Path []string

// ParsePath reads the worker's plugin.path.
func ParsePath(list string) (path Path) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			path = append(path, entry)
		}
	}
	return path
}

func (p Path) files() (files []string) {
	for _, entry := range p {
		files = append(files, entry)
		children, _ := os.ReadDir(entry) // a path that was written for Java names folders that are not there
		for _, child := range children {
			files = append(files, filepath.Join(entry, child.Name()))
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		if !strings.EqualFold(filepath.Ext(file), ".wasm") {
			return true
		}
		info, err := os.Stat(file)
		return err != nil || !info.Mode().IsRegular()
	})
}

// Names lists the modules that are there now.
func (p Path) Names() (names []string) {
	for _, file := range p.files() {
		names = append(names, filepath.Base(file))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Find returns the first module of a name, whose ".wasm" may be left out. A name
// is only compared, so it cannot lead off the path.
func (p Path) Find(name string) (connect.Processor, bool) {
	for _, file := range p.files() {
		if base := filepath.Base(file); name == base || name+filepath.Ext(base) == base {
			return processor{file}, true
		}
	}
	return nil, false
}

type processor struct{ file string }

func (p processor) Info() connect.Info {
	return connect.Info{Class: filepath.Base(p.file), Settings: settings}
}

// Validate starts the module and ends it, which in a sandbox changes nothing.
func (p processor) Validate(ctx context.Context, cfg connect.Config) []connect.Problem {
	s, err := p.Start(ctx, cfg, slog.New(slog.DiscardHandler))
	if refused, ok := errors.AsType[*refusal](err); ok {
		return []connect.Problem{{Key: refused.setting, Message: refused.message}}
	} else if err != nil {
		return []connect.Problem{{Message: err.Error()}}
	}
	_ = s.Close() // a task would only log it
	return nil
}

func (p processor) Start(ctx context.Context, cfg connect.Config, log *slog.Logger) (connect.Session, error) {
	e, err := theEngine()
	if err != nil {
		return nil, fmt.Errorf("set up WebAssembly: %w", err)
	}
	program, err := e.load(p.file)
	if err != nil {
		return nil, err
	}
	s := &session{release: func() { e.release(program) }}
	compiled, err := program.compiled()
	if err != nil {
		s.release()
		return nil, fmt.Errorf("%s cannot be loaded: %w", p.file, err)
	}
	ctx = context.WithValue(ctx, sessionKey{}, s)
	if s.sandbox, err = newSandbox(ctx, e.runtime, compiled, uint64(memoryLimit.Get(cfg)), timeLimit.Get(cfg), log); err != nil {
		s.release()
		return nil, err
	}
	if err := s.start(ownSettings.Members(cfg)); err != nil {
		s.sandbox.close()
		s.release()
		return nil, err
	}
	return s, nil
}
