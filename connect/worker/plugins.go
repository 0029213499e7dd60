package worker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
)

// PluginInfo names a plugin in one of its roles.
type PluginInfo struct {
	Class string `json:"class"`
	// Type is source, transformation, predicate, header_converter or converter.
	Type    string `json:"type"`
	Version string `json:"version,omitempty"`
}

// A Definition describes a setting to the tools that build forms.
type Definition struct {
	Name          string            `json:"name"`
	Type          connect.ValueType `json:"type"`
	Required      bool              `json:"required"`
	DefaultValue  *string           `json:"default_value"`
	Importance    string            `json:"importance"`
	Documentation string            `json:"documentation"`
	Group         string            `json:"group"`
	OrderInGroup  int               `json:"order_in_group"`
	Width         string            `json:"width"`
	DisplayName   string            `json:"display_name"`
	Dependents    []string          `json:"dependents"`

	choices []string
}

// Plugins lists the plugins, connectors first.
func (w *Worker) Plugins() (all []PluginInfo) {
	for _, p := range w.env.Workshop.Catalog {
		for _, typ := range assembly.Types(p) {
			all = append(all, PluginInfo{p.Info().Class, typ, p.Info().Version})
		}
	}
	order := []string{"source", "transformation", "predicate", "converter", "header_converter"}
	slices.SortStableFunc(all, func(a, b PluginInfo) int {
		return cmp.Compare(slices.Index(order, a.Type), slices.Index(order, b.Type))
	})
	return all
}

// PluginSettings describes the settings of a plugin. version may be empty.
func (w *Worker) PluginSettings(name, version string) ([]Definition, error) {
	p, ok := assembly.Find[connect.Plugin](w.env.Workshop.Catalog, name)
	if !ok {
		return nil, unknownPlugin(name)
	}
	if have, want := p.Info().Version, strings.Trim(version, "[]"); want != "" && want != "latest" && want != have {
		return nil, refuse(ErrInvalid, "Plugin %s not found that matches the version range [%s,%s], available versions: [%s]", p.Info().Class, want, want, have)
	}
	sections := []assembly.Section{{Settings: assembly.SettingsOf(p)}}
	if _, ok := p.(connect.Connector); ok {
		sections = append(sections, assembly.Section{Settings: assembly.Settings})
	}
	return define(p, sections), nil
}

// define leaves families out, since a form cannot have a field for one.
func define(p connect.Plugin, sections []assembly.Section) []Definition {
	definitions := []Definition{}
	seen, inGroup := map[string]bool{}, map[string]int{}
	for _, section := range sections {
		for _, declared := range section.Settings.Definitions() {
			name := section.Prefix + declared.Name
			if declared.IsFamily() || seen[name] {
				continue
			}
			d := describe(name, declared, section.Group)
			if name == "connector.plugin.version" {
				d.DefaultValue = new(p.Info().Version)
			}
			seen[name] = true
			inGroup[d.Group]++
			d.OrderInGroup = inGroup[d.Group]
			definitions = append(definitions, d)
		}
	}
	return definitions
}

// recommendClasses adds what only the validate route tells of a class setting.
func (w *Worker) recommendClasses(d *Definition) {
	shop := w.env.Workshop
	switch {
	case d.Name == "key.converter", d.Name == "value.converter":
		d.choices, d.DefaultValue = assembly.Classes[connect.Converter](shop.Catalog), new(strings.TrimSpace(shop.Worker[d.Name]))
	case d.Name == "header.converter":
		d.choices, d.DefaultValue = assembly.Classes[connect.HeaderConverter](shop.Catalog), new(shop.Worker[d.Name])
	case d.Name == "processor":
		d.choices = shop.Processors()
	case strings.HasPrefix(d.Name, "transforms.") && strings.HasSuffix(d.Name, ".type"):
		d.choices = assembly.Classes[connect.Transform](shop.Catalog)
	case strings.HasPrefix(d.Name, "predicates.") && strings.HasSuffix(d.Name, ".type"):
		d.choices = assembly.Classes[connect.Predicate](shop.Catalog)
	}
}

func describe(name string, declared connect.Definition, group string) Definition {
	d := Definition{
		Name: name, Type: declared.Type, Required: declared.Required, Importance: "MEDIUM", Documentation: declared.Doc,
		Group: cmp.Or(group, declared.Group, "Common"), Width: "MEDIUM", DisplayName: name, Dependents: []string{},
		choices: declared.Choices,
	}
	if declared.HasDefault {
		d.DefaultValue = &declared.Default
	}
	switch {
	case declared.Required:
		d.Importance = "HIGH"
	case declared.Support == connect.NoEffect:
		d.Importance, d.Documentation = "LOW", "Has no effect in spoor. "+declared.Doc
	case declared.Support == connect.Refused:
		d.Importance, d.Documentation = "LOW", "Not supported by spoor. "+declared.Doc
	}
	return d
}

// memberDefinition describes a key of a family. A client's may hold a secret.
func memberDefinition(key string) Definition {
	declared := connect.Definition{Type: connect.String}
	if strings.Contains(key, ".override.") {
		declared.Type = connect.Password
	}
	return describe(key, declared, "")
}
