package capture

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
)

// A match is a rule that applies to a table, and the pattern and the name by which it does.
type match struct {
	*rule
	pattern *pattern.Pattern
	name    string
}

// A ruling is all rules that apply to a table.
type ruling struct {
	id      TableID
	matches []match
}

func (r *Rules) rulingOf(id TableID) (ruling, error) {
	found := ruling{id: id}
	for _, one := range r.rules {
		for _, name := range slices.Compact([]string{id.local(), id.String()}) {
			if i, err := one.tables.value.Index(name); err != nil {
				return found, RuleError{one.tables.key, err}
			} else if i >= 0 {
				found.matches, r.matched[one.tables.key] = append(found.matches, match{one, one.tables.value[i], name}), true
				break
			}
		}
	}
	return found, nil
}

func (g ruling) excludes() bool {
	return slices.ContainsFunc(g.matches, func(m match) bool { return m.exclude.value })
}

func (g ruling) skips(op string) bool {
	return slices.ContainsFunc(g.matches, func(m match) bool { return slices.Contains(m.skip.value, op) })
}

func (g ruling) tagsKey() bool {
	return slices.ContainsFunc(g.matches, func(m match) bool { return m.keyTag.isSet() })
}

// agreed returns what the rules say of something that a table can have only one of.
func agreed[T any](g ruling, of func(match) (option[T], error)) (chosen option[T], _ error) {
	for _, m := range g.matches {
		switch o, err := of(m); {
		case err != nil:
			return chosen, RuleError{o.key, err}
		case !o.isSet():
		case !chosen.isSet():
			chosen = o
		case fmt.Sprintf("%#v", o.value) != fmt.Sprintf("%#v", chosen.value):
			return chosen, ruleError(o.key, "it contradicts %s, and both apply to table %s; narrow the tables of one", chosen.key, g.id)
		}
	}
	return chosen, nil
}

// expand puts the groups of the table's pattern into a name.
func (m match) expand(o option[string]) (option[string], error) {
	if !strings.Contains(o.value, "$") {
		return o, nil
	}
	whole, err := pattern.CompileFold(`\A(?:` + m.pattern.String() + `)\z`)
	if err == nil {
		o.value, err = whole.ReplaceFirst(m.name, o.value)
	}
	if err == nil && o.value == "" {
		err = fmt.Errorf("it gives table %s an empty name", m.name)
	}
	return o, err
}

// renamed gives the names that the topic follows.
func (g ruling) renamed() (TableID, error) {
	schema, err1 := agreed(g, func(m match) (option[string], error) { return m.expand(m.schema) })
	table, err2 := agreed(g, func(m match) (option[string], error) { return m.expand(m.table) })
	id := g.id
	if id.Name = cmp.Or(table.value, id.Name); id.Schema == "" {
		id.Database = cmp.Or(schema.value, id.Database)
	} else {
		id.Schema = cmp.Or(schema.value, id.Schema)
	}
	return id, errors.Join(err1, err2)
}

// renamed gives a table the names that the rules do.
func (r *Rules) renamed(id TableID) (TableID, error) {
	g, err := r.rulingOf(id)
	if err != nil {
		return id, err
	}
	return g.renamed()
}

// findColumn ignores letter case, unless that alone tells two columns apart.
func findColumn(columns []string, name string) int {
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, name) })
}

// admitsColumn applies the column lists of the connector and of the rules.
func (r *Rules) admitsColumn(g ruling, name string) (bool, error) {
	admitted, err := r.columns.Admits(g.id.local() + "." + name)
	for _, m := range g.matches {
		included, err1 := r.listsColumn(m.onlyColumns, name)
		excluded, err2 := r.listsColumn(m.withoutColumns, name)
		admitted, err = admitted && !excluded && (included || !m.onlyColumns.isSet()), errors.Join(err, err1, err2)
	}
	return admitted, err
}

func (r *Rules) listsColumn(list option[Patterns], name string) (listed bool, _ error) {
	for _, p := range list.value {
		if ok, err := p.Matches(name); err != nil {
			return false, RuleError{list.key, err}
		} else if ok {
			listed, r.matched[list.key+" "+p.String()] = true, true
		}
	}
	return listed, nil
}

// columnName gives the name of one of a table's columns after the rules.
func (r *Rules) columnName(g ruling, columns []string, column int) (string, error) {
	renamed, err := agreed(g, func(m match) (option[string], error) {
		for _, o := range m.renames {
			if findColumn(columns, o.column) == column {
				r.matched[o.key] = true
				return o, nil
			}
		}
		return option[string]{}, nil
	})
	return r.naming.fieldName(cmp.Or(renamed.value, columns[column])), err
}

// Unmatched warns of the parts of rules that no table so far has been subject to.
func (r *Rules) Unmatched() (problems []connect.Problem) {
	warn := func(id, key, what string) {
		if !r.matched[id] {
			problems = append(problems, connect.Problem{Key: key, Warning: true, Message: key + ": " + what + "; correct it, or remove it"})
		}
	}
	for _, one := range r.rules {
		if warn(one.tables.key, one.tables.key, "it matches no captured table"); !r.matched[one.tables.key] || one.exclude.value {
			continue
		}
		for _, list := range []option[Patterns]{one.onlyColumns, one.withoutColumns} {
			for _, p := range list.value {
				warn(list.key+" "+p.String(), list.key, p.String()+" matches no column of the rule's tables")
			}
		}
		for _, o := range one.renames {
			warn(o.key, o.key, "none of the rule's tables publishes a column "+o.column)
		}
	}
	return problems
}
