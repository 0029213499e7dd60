package assembly

import (
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
)

// The settings of an alias that are not those of its class.
var (
	predicateHead = new(connect.Settings)
	_             = predicateHead.Class("type").Required().Doc("The class of the transform or predicate.")
	_             = predicateHead.String("plugin.version").Doc(whyOneVersion)

	transformHead = new(connect.Settings)
	predicateOf   = transformHead.String("predicate").Doc("The alias of a predicate. The transform leaves records that fail it as they are.")
	negate        = transformHead.Bool("negate").Default("false").Doc("Whether the transform applies to the records that fail the predicate instead.")

	converterHead = new(connect.Settings)
	_             = converterHead.String("plugin.version")
)

func init() {
	transformHead.Include(predicateHead)
}

// chain builds the transforms, each with its predicate.
func (a *Assembly) chain() {
	predicates := predicateAliases.Get(a.Parts.Config)
	newTest := map[string]func() connect.TestPlanner{}
	for _, alias := range predicates {
		prefix := "predicates." + alias + "."
		if p, _, cfg, ok := aliased[connect.Predicate](a, prefix, "Predicates: "+alias, predicateHead); ok {
			// A planner serves one transform, so each gets its own.
			newTest[alias] = func() connect.TestPlanner {
				test, err := p.NewPredicate(cfg)
				a.check(prefix+"type", err)
				return test
			}
			newTest[alias]()
		}
	}
	for _, alias := range transformAliases.Get(a.Parts.Config) {
		prefix := "transforms." + alias + "."
		t, head, cfg, ok := aliased[connect.Transform](a, prefix, "Transforms: "+alias, transformHead)
		link := pipeline.Transform{Name: alias, Negate: negate.Get(head)}
		switch when := predicateOf.Get(head); {
		case when == "" && link.Negate:
			a.fail(prefix+"negate", "%snegate is set, but there is nothing to negate; set %spredicate", prefix, prefix)
		case when != "" && !slices.Contains(predicates, when):
			a.fail(prefix+"predicate", "%spredicate names %q; add that alias to predicates", prefix, when)
		case newTest[when] != nil:
			link.When = newTest[when]()
		}
		if ok {
			var err error
			link.Plan, err = t.NewTransform(cfg)
			a.check(prefix+"type", err)
		}
		a.Parts.Transforms = append(a.Parts.Transforms, link)
	}
	a.warnOfUnlisted("transforms", transformAliases.Get(a.Parts.Config))
	a.warnOfUnlisted("predicates", predicates)
}

// aliased reads the keys of one transform or predicate.
func aliased[T connect.Plugin](a *Assembly, prefix, group string, headSettings *connect.Settings) (plugin T, head, own connect.Config, ok bool) {
	keys := Under(prefix, a.config)
	head = a.parse(Section{prefix, headSettings, group}, keys)
	if plugin, ok = find[T](a, prefix+"type", keys["type"]); ok {
		own, ok = a.configure(Section{prefix, SettingsOf(plugin), group}, keys, headSettings)
	}
	return plugin, head, own, ok
}

func find[T connect.Plugin](a *Assembly, key, class string) (T, bool) {
	plugin, ok := Find[T](a.shop.Catalog, class)
	if !ok {
		available := strings.Join(Classes[T](a.shop.Catalog), ", ")
		if available == "" {
			available = "none"
		}
		a.fail(key, "Invalid value %s for configuration %s: Class %s could not be found. Of this kind, spoor has: %s", class, key, class, available)
	}
	return plugin, ok
}

// configure reads a plugin's keys, and reports whether they can be used. Those
// that head declares are not the plugin's.
func (a *Assembly) configure(section Section, keys map[string]string, head *connect.Settings) (connect.Config, bool) {
	maps.DeleteFunc(keys, func(key, _ string) bool { return head.Declares(key) && !section.Settings.Declares(key) })
	a.Sections = append(a.Sections, section)
	cfg, problems := section.Settings.Parse(keys)
	a.add(section.Prefix, problems)
	a.add("", connect.UnknownKeys(keys, section.Prefix, section.Settings))
	return cfg, connect.Failure(problems) == nil
}

func (a *Assembly) check(key string, err error) {
	if err != nil {
		a.fail(key, "Invalid configuration of %s: %v", strings.TrimSuffix(key, ".type"), err)
	}
}

func (a *Assembly) warnOfUnlisted(list string, aliases []string) {
	for _, key := range slices.Sorted(maps.Keys(Under(list+".", a.config))) {
		if !slices.ContainsFunc(aliases, func(alias string) bool { return strings.HasPrefix(key, alias+".") }) {
			a.warn(list+"."+key, "%s.%s is ignored, because its alias is not listed in %s", list, key, list)
		}
	}
}
