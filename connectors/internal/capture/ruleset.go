package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/expression"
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
