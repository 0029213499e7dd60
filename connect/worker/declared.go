package worker

import (
	"cmp"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Declarations are all settings of a plugin, with what Connect's [Definition] has no room for.
type Declarations struct {
	Class     string        `json:"class"`
	HasTables bool          `json:"has_tables"`
	Settings  []Declaration `json:"settings"`
}

// A Declaration is a [connect.Definition] for a reply.
type Declaration struct {
	Name     string            `json:"name"`
	Type     connect.ValueType `json:"type"`
	Group    string            `json:"group"`
	Doc      string            `json:"doc"`
	Required bool              `json:"required"`
	Default  *string           `json:"default"`
	Choices  []string          `json:"choices"`
	OldNames []string          `json:"old_names"`
	Family   bool              `json:"family"`
	Support  string            `json:"support"`
}

var supportNames = map[connect.Support]string{connect.Supported: "supported", connect.NoEffect: "no_effect", connect.Refused: "refused"}

// Declarations lists those of a plugin, and for a connector then those that all have.
func (w *Worker) Declarations(plugin string) (Declarations, error) {
	p, ok := assembly.Find[connect.Plugin](w.env.Workshop.Catalog, plugin)
	if !ok {
		return Declarations{}, unknownPlugin(plugin)
	}
	all, definitions := Declarations{Class: p.Info().Class, Settings: []Declaration{}}, assembly.SettingsOf(p).Definitions()
	_, all.HasTables = p.(tabular.Surveyor)
	if _, ok := p.(connect.Connector); ok {
		definitions = slices.Concat(definitions, assembly.Settings.Definitions())
	}
	seen := map[string]bool{}
	for _, d := range definitions {
		if seen[d.Name] {
			continue
		}
		seen[d.Name] = true
		one := Declaration{
			Name: d.Name, Type: d.Type, Group: cmp.Or(d.Group, "Common"), Doc: d.Doc, Required: d.Required, Family: d.IsFamily(),
			Choices: append([]string{}, d.Choices...), OldNames: append([]string{}, d.OldNames...), Support: supportNames[d.Support],
		}
		if d.HasDefault {
			one.Default = &d.Default
		}
		all.Settings = append(all.Settings, one)
	}
	return all, nil
}
