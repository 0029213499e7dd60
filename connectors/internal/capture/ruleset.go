package capture

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/expression"
	"github.com/spoorcdc/spoor/connect/pattern"
)

const rulePrefix = "rules."

var (
	shaping = Settings.Group("Rules")

	ruleTables = PatternList(shaping, "rules.<name>.tables").
			Doc("Regular expressions for the tables that a [rule](rules.md) applies to. Each rule needs it, and every rule that matches a table applies.")
	ruleExclude        = shaping.Bool("rules.<name>.exclude").Doc("Leave these tables out.")
	ruleColumnsInclude = PatternList(shaping, "rules.<name>.columns.include").Doc("Regular expressions for the only columns to publish.")
	ruleColumnsExclude = PatternList(shaping, "rules.<name>.columns.exclude").Doc("The same for columns to leave out. A key keeps its columns.")
	ruleSchema         = shaping.String("rules.<name>.rename.schema").Doc("The schema, or on MySQL the database, in the topic's name. `$1` is a group of the table's pattern.")
	ruleTable          = shaping.String("rules.<name>.rename.table").Doc("The same for the table.")
	ruleColumn         = shaping.String("rules.<name>.rename.column.<column>").Doc("A column's name in keys and rows.")
	ruleTopic          = shaping.String("rules.<name>.topic").Doc("The whole name of the tables' topic. `$1` is a group of the table's pattern.")
	ruleKey            = shaping.List("rules.<name>.key").Doc("The columns of the key, in order.")
	ruleKeyTag         = shaping.String("rules.<name>.key.tag").Doc("A field to add to the key, with the table's name, so that tables on one topic keep their rows apart.")
	ruleSkip           = shaping.List("rules.<name>.skip").Check(checkRuleSkips).Doc("Changes that are not published: `c` (insert), `u`, `d` or `t` (truncate).")
	ruleWhere          = connect.Declare(shaping, "rules.<name>.where", connect.String, expression.ParseFormula).
				Doc("A condition on the columns, in expr. A row that leaves it gives a delete, and one that enters it a create.")
	ruleDerive = connect.Declare(shaping, "rules.<name>.derive.<column>", connect.String, expression.ParseFormula).Doc("A column to add, as an expression of the others.")

	keyFallback = shaping.Enum("key.fallback", "debezium", "strict").Default("debezium").
			Doc("The key of a table with no primary key: the unique index that Debezium takes, or with `strict` only one that covers all rows and whose columns cannot be null.")
)

func checkRuleSkips(ops []string) error {
	for _, op := range ops {
		if !slices.Contains([]string{OpCreate, OpUpdate, OpDelete, OpTruncate}, op) {
			return fmt.Errorf("%s is no operation; use c, u, d or t", op)
		}
	}
	return nil
}

// A RuleError is a rule that does not suit a table.
type RuleError struct {
	// Key is the setting.
	Key string
	Err error
}

func (e RuleError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e RuleError) Unwrap() error { return e.Err }

func ruleError(key, format string, args ...any) error {
	return RuleError{key, fmt.Errorf(format, args...)}
}

// An option is one setting of a rule. Its key is empty if it is not set.
type option[T any] struct {
	key, column string // the latter if the key names one
	value       T
}

func (o option[T]) isSet() bool { return o.key != "" }

// A rule is the settings that share a name.
type rule struct {
	tables                       option[Patterns]
	exclude                      option[bool]
	onlyColumns, withoutColumns  option[Patterns]
	schema, table, topic, keyTag option[string]
	key, skip                    option[[]string]
	where                        option[*expression.Formula]
	renames                      []option[string]
	derived                      []option[*expression.Formula]
}

// ruleReader gathers the keys of a configuration into rules.
type ruleReader struct {
	cfg      connect.Config
	byName   map[string]*rule
	problems []connect.Problem
}

func readOptions[T any](r *ruleReader, setting *connect.Setting[T], place func(*rule, option[T])) {
	for _, m := range setting.Members(r.cfg) {
		name, o := m.Parts[0], option[T]{key: m.Key, value: m.Value}
		if len(m.Parts) > 1 {
			o.column = m.Parts[1]
		}
		switch {
		case strings.Contains(name, "."):
			r.problems = append(r.problems, Invalid(m.Key, "a rule has no such setting, and its name can have no dot"))
		case strings.Trim(r.cfg.Raw()[m.Key], ", \t") == "":
			r.problems = append(r.problems, Invalid(m.Key, "it is empty; give it a value, or remove it"))
		default:
			r.byName[name] = cmp.Or(r.byName[name], &rule{})
			place(r.byName[name], o)
		}
	}
}

// readRules returns them in the order of their names.
func readRules(cfg connect.Config) (rules []*rule, _ []connect.Problem) {
	r := &ruleReader{cfg: cfg, byName: map[string]*rule{}}
	readOptions(r, ruleTables, func(to *rule, o option[Patterns]) { to.tables = o })
	readOptions(r, ruleExclude, func(to *rule, o option[bool]) { to.exclude = o })
	readOptions(r, ruleColumnsInclude, func(to *rule, o option[Patterns]) { to.onlyColumns = o })
	readOptions(r, ruleColumnsExclude, func(to *rule, o option[Patterns]) { to.withoutColumns = o })
	readOptions(r, ruleSchema, func(to *rule, o option[string]) { to.schema = o })
	readOptions(r, ruleTable, func(to *rule, o option[string]) { to.table = o })
	readOptions(r, ruleColumn, func(to *rule, o option[string]) { to.renames = append(to.renames, o) })
	readOptions(r, ruleTopic, func(to *rule, o option[string]) { to.topic = o })
	readOptions(r, ruleKey, func(to *rule, o option[[]string]) { to.key = o })
	readOptions(r, ruleKeyTag, func(to *rule, o option[string]) { to.keyTag = o })
	readOptions(r, ruleSkip, func(to *rule, o option[[]string]) { to.skip = o })
	readOptions(r, ruleWhere, func(to *rule, o option[*expression.Formula]) { to.where = o })
	readOptions(r, ruleDerive, func(to *rule, o option[*expression.Formula]) { to.derived = append(to.derived, o) })
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		one := r.byName[name]
		if rules = append(rules, one); !one.tables.isSet() {
			r.problems = append(r.problems, Invalid(rulePrefix+name+".tables", "rule %s must name its tables; .* stands for all", name))
		}
		if topic := one.topic.value; one.topic.isSet() && !strings.Contains(topic, "$") && !isTopic(topic) {
			r.problems = append(r.problems, Invalid(one.topic.key, "%s", topicCure))
		}
	}
	// An error, where another unknown key is a warning: a misspelt rule would publish
	// what it is there to leave out.
	for _, key := range slices.Sorted(maps.Keys(cfg.Raw())) {
		if strings.HasPrefix(key, rulePrefix) && !Settings.Declares(key) {
			r.problems = append(r.problems, Invalid(key, "a rule has no such setting; after %sNAME. write tables, exclude, columns.include, columns.exclude, "+
				"rename.schema, rename.table, rename.column.COLUMN, topic, key, key.tag, skip, where or derive.COLUMN", rulePrefix))
		}
	}
	return rules, r.problems
}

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

// Renamed gives a table the names that the rules do.
func (r *Rules) Renamed(id TableID) (TableID, error) {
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

// ColumnName gives the field that a column becomes, and whether rows have it.
func (r *Rules) ColumnName(id TableID, column string) (name string, published bool, err error) {
	g, err := r.rulingOf(id)
	if err != nil {
		return "", false, err
	}
	name, err1 := r.columnName(g, []string{column}, 0)
	published, err2 := r.admitsColumn(g, column)
	return name, published, errors.Join(err1, err2)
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
