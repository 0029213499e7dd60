package worker

import (
	"context"
	"errors"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
)

// A Trial runs change events through a processor as a task would, with no worker
// and no broker.
type Trial struct {
	Plugins    []connect.Plugin
	PluginPath string
	// Config has the keys of a connector that concern its processor, its transforms
	// and its three converters.
	Config map[string]string
	Log    *slog.Logger
}

// Run lends show the records of each operation in turn, and stops at the first
// error. A record's Partition is below 0 if its key decides.
func (t Trial) Run(ctx context.Context, events *connect.Batch, show func([]kgo.Record) error) error {
	catalog, err := assembly.NewCatalog(t.Plugins)
	if err != nil {
		return err
	}
	a := (&assembly.Workshop{Catalog: catalog, Worker: map[string]string{"plugin.path": t.PluginPath}}).AssembleTrial(t.Config)
	for _, p := range a.Problems {
		if p.Warning {
			t.Log.Warn(p.Message)
		}
	}
	if err := a.Failure(); err != nil {
		return err
	}
	if a.Parts.Log = t.Log; a.Parts.Processor == nil {
		return errors.New("no processor is named")
	}
	return pipeline.Try(ctx, a.Parts, events, show)
}
