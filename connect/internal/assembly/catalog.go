package assembly

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// A Catalog holds the plugins of a worker.
type Catalog []connect.Plugin

// NewCatalog sorts plugins by class, and checks that each can be used.
func NewCatalog(plugins []connect.Plugin) (Catalog, error) {
	c := Catalog(slices.Clone(plugins))
	slices.SortStableFunc(c, func(a, b connect.Plugin) int { return strings.Compare(a.Info().Class, b.Info().Class) })
	for i, p := range c {
		_, isProcessor := p.(connect.Processor)
		switch class := p.Info().Class; {
		case len(Types(p)) == 0 && !isProcessor:
			return nil, fmt.Errorf("plugin %s is no connector, converter, transform, predicate or processor", class)
		case i > 0 && c[i-1].Info().Class == class:
			return nil, fmt.Errorf("two plugins have the class %s", class)
		}
	}
	return c, nil
}

// Types lists what a plugin is, in the words of Connect's REST API. It has none
// for a processor, and its clients would break on a new one.
func Types(p connect.Plugin) (types []string) {
	if _, ok := p.(connect.Connector); ok {
		types = append(types, "source")
	}
	if _, ok := p.(connect.Transform); ok {
		types = append(types, "transformation")
	}
	if _, ok := p.(connect.Predicate); ok {
		types = append(types, "predicate")
	}
	if _, ok := p.(connect.HeaderConverter); ok {
		types = append(types, "header_converter")
	}
	if _, ok := p.(connect.Converter); ok {
		types = append(types, "converter")
	}
	return types
}

// Find returns the plugin of kind T that a name stands for: its class, the
// class without its package, or that without "Connector" or the like at its end.
func Find[T connect.Plugin](c Catalog, name string) (found T, ok bool) {
	name = strings.TrimSpace(name)
	for _, p := range c {
		candidate, is := p.(T)
		if !is {
			continue
		}
		class := p.Info().Class
		if class == name {
			return candidate, true
		}
		suffix, alias := strings.CutPrefix(simpleName(class), name)
		if alias && name != "" && slices.Contains([]string{"", "Connector", "Converter", "HeaderConverter", "Transformation", "Predicate"}, suffix) {
			found, ok = candidate, true
		}
	}
	return found, ok
}

// simpleName drops a class's package.
func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// Classes lists the classes of the plugins of kind T.
func Classes[T connect.Plugin](c Catalog) (classes []string) {
	for _, p := range c {
		if _, ok := p.(T); ok {
			classes = append(classes, p.Info().Class)
		}
	}
	return classes
}

// SettingsOf returns a plugin's settings, which it may have left nil.
func SettingsOf(p connect.Plugin) *connect.Settings {
	if s := p.Info().Settings; s != nil {
		return s
	}
	return new(connect.Settings)
}
