package pipeline

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Tables returns those of each source of the attempt that is running. It is false
// between attempts.
func (p *Pipeline) Tables() (sources []tabular.Tables, running bool) {
	task := p.current.Load()
	if task == nil {
		return nil, false
	}
	parts, isBundle := (*task).(connect.Bundle)
	if !isBundle {
		parts = connect.Bundle{{Task: *task}}
	}
	for _, part := range parts {
		if t, ok := part.Task.(tabular.TableTask); ok {
			sources = append(sources, t.Tables())
		}
	}
	return sources, true
}
