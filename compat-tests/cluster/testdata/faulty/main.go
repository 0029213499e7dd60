// Faulty is spoor with a connector that misbehaves as it is told.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spoorcdc/spoor/cmd"
	"github.com/spoorcdc/spoor/connect"
)

func main() { cmd.Main(faulty{}) }

var (
	settings = new(connect.Settings)
	trouble  = settings.Enum("trouble", "fail", "panic", "stall", "spin", "panic-in-check", "stall-in-check", "panic-in-plan", "stall-in-plan").Required()
)

// misbehave does so if the trouble is meant for this stage.
func misbehave(cfg connect.Config, stage string) error {
	told := "told to " + trouble.Get(cfg)
	switch trouble.Get(cfg) {
	case "fail" + stage:
		return errors.New(told)
	case "panic" + stage:
		panic(told)
	case "stall" + stage:
		fmt.Fprintln(os.Stderr, told)
		select {}
	case "spin" + stage:
		fmt.Fprintln(os.Stderr, told)
		for end := time.Now().Add(5 * time.Second); time.Now().Before(end); {
		}
		select {}
	}
	return nil
}

type faulty struct{}

func (faulty) Info() connect.Info {
	return connect.Info{Class: "org.example.FaultyConnector", Version: "1", Settings: settings}
}

func (faulty) Validate(_ context.Context, cfg connect.Config) []connect.Problem {
	_ = misbehave(cfg, "-in-check") // no trouble of this stage returns
	return nil
}

func (faulty) TaskConfigs(cfg connect.Config, _ int) ([]map[string]string, error) {
	return []map[string]string{{"task.class": "org.example.FaultyTask"}}, misbehave(cfg, "-in-plan")
}

func (faulty) NewTask(cfg connect.Config, _ *slog.Logger) (connect.Task, error) {
	return task{cfg}, nil
}

type task struct{ cfg connect.Config }

func (t task) Run(_ context.Context, out connect.Output) error {
	out.Report(nil)
	return misbehave(t.cfg, "")
}
