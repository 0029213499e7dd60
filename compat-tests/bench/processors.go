package main

import (
	"fmt"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The modules look for a column that the table lacks. So they do all their work,
// and the rows can still be checked.
var processorArms = []arm{
	{name: "row", tuning: settings{"processor": "row"}},
	{name: "redact.wasm", tuning: settings{"processor": "redact.wasm", "processor.columns": "birthday"}},
	{name: "route.wasm", tuning: settings{"processor": "route.wasm", "processor.column": "region"}},
}

// processors measures what a WebAssembly processor adds to each event, against a
// worker that writes the same records without one.
func (b *bench) processors(t testbed.T, w workload) {
	plain := b.armsAmong(spoorArm)
	if len(plain) == 0 {
		return
	}
	arms := append(plain, processorArms...)
	modules := settings{"plugin.path": testbed.BuildModules(t, testbed.Samples+"redact", testbed.Samples+"route")}
	for i := range arms {
		arms[i].properties = modules
	}
	results := b.measure(t, w, arms)
	cpu := func(name string) float64 { return median(results[name], func(r result) float64 { return r.cpu }) }
	fmt.Printf("route.wasm adds %.2f µs of CPU to each event, over no processor; redact.wasm adds %.2f µs, over row\n",
		cpu("route.wasm")-cpu(spoorArm), cpu("redact.wasm")-cpu("row"))
}
