package assembly

import (
	"context"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/wasm"
)

var (
	processorName = Settings.Group("Processor").Class("processor").
			Doc("What turns each operation of the source into records: `row`, `audit`, `audit-row`, a class that is compiled in, " +
			"or the name of a `.wasm` file on the worker's `plugin.path`. See [processors.md](processors.md).")
	_ = Settings.Group("Processor").String("processor.<setting>").Doc("A setting of the processor.")
)

// processorPatience bounds a processor's own checks of its settings.
const processorPatience = time.Minute

// Processors lists what the setting "processor" may name.
func (w *Workshop) Processors() []string {
	return append(Classes[connect.Processor](w.Catalog), w.modules().Names()...)
}

func (w *Workshop) modules() wasm.Path { return wasm.ParsePath(w.Worker["plugin.path"]) }

// processor comes after the converters.
func (a *Assembly) processor() {
	// A connector too may write raw bytes, and choose any topic.
	a.Parts.Key, a.Parts.Value, a.Parts.Header = passingRaw(a.Parts.Key), passingRaw(a.Parts.Value), passingRaw(a.Parts.Header)
	for _, store := range []string{"config", "offset", "status"} {
		a.Parts.Reserved = append(a.Parts.Reserved, strings.TrimSpace(a.shop.Worker[store+".storage.topic"]))
	}
	const prefix = "processor."
	key := processorName.Name()
	name, keys := strings.TrimSpace(a.config[key]), Under(prefix, a.config)
	if name == "" {
		for ignored := range keys {
			a.warn(prefix+ignored, "%s is ignored, because the connector sets no processor", prefix+ignored)
		}
		return
	}
	p, ok := Find[connect.Processor](a.shop.Catalog, name)
	if !ok {
		p, ok = a.shop.modules().Find(name)
	}
	if !ok {
		a.fail(key, "Invalid value %s for configuration %s: no processor has that name, and no such .wasm file is on this worker's plugin.path. It has: %s",
			name, key, strings.Join(a.shop.Processors(), ", "))
		return
	}
	cfg, ok := a.configure(Section{prefix, SettingsOf(p), "Processor"}, keys, new(connect.Settings))
	if validator, validates := p.(connect.Validator); ok && validates {
		ctx, cancel := context.WithTimeout(context.Background(), processorPatience)
		defer cancel()
		for _, problem := range validator.Validate(ctx, cfg) {
			if problem.Key != "" {
				a.add(prefix, []connect.Problem{problem})
			} else {
				a.add("", []connect.Problem{{Key: key, Message: "Processor " + name + ": " + problem.Message, Warning: problem.Warning}})
			}
		}
	}
	a.Parts.Processor = &pipeline.Processor{Processor: p, Config: cfg, Reserved: a.Parts.Reserved}
}

// AssembleTrial puts together what a configuration has between its connector and
// the producer.
func (w *Workshop) AssembleTrial(config map[string]string) *Assembly {
	a := &Assembly{shop: w, raw: config, config: config}
	a.Parts.Config, _ = Settings.Parse(config) // it needs no name and no class
	a.chain()
	a.converters()
	a.processor()
	a.add("", connect.UnknownKeys(config, "", Settings))
	return a
}
