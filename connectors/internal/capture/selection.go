package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Selection tells which columns of a table its events need.
type Selection struct {
	// Value and Key hold indexes of columns, in the order of their fields.
	Value, Key []int

	inputs []int // of conditions and derived columns
	names  []string
	// fault waits for the plan, since a part of a table's columns can be selected too.
	fault error
}

// Needs reports whether the column is in the value or the key, or read by a rule.
func (s Selection) Needs(column int) bool {
	return slices.Contains(s.Value, column) || slices.Contains(s.Key, column) || slices.Contains(s.inputs, column)
}

// Select applies the column lists, the rules and message.key.columns. ownKey is the key
// that the table has without them.
func (r *Rules) Select(id TableID, columns []string, ownKey []int) (Selection, error) {
	g, err := r.rulingOf(id)
	s := Selection{names: columns, inputs: g.formulasOf().inputs(columns)}
	if err != nil {
		return s, err
	}
	for i, name := range columns {
		if ok, err := r.admitsColumn(g, name); err != nil {
			return s, err
		} else if ok {
			s.Value = append(s.Value, i)
		}
	}
	if s.Key, s.fault = g.key(columns); s.Key == nil {
		if s.Key, err = r.listedKey(id, columns); s.Key == nil {
			s.Key = ownKey
		}
	}
	return s, err
}

// key returns the columns that a rule names.
func (g ruling) key(columns []string) (key []int, _ error) {
	named, err := agreed(g, func(m match) (option[[]string], error) { return m.key, nil })
	for _, name := range named.value {
		if i := findColumn(columns, name); i < 0 {
			err = errors.Join(err, ruleError(named.key, "table %s has no column %s; use the source's names", g.id, name))
		} else if !slices.Contains(key, i) {
			key = append(key, i)
		}
	}
	return key, err
}

// listedKey returns those that message.key.columns does.
func (r *Rules) listedKey(id TableID, columns []string) (key []int, _ error) {
	for _, p := range keyColumns.Get(r.cfg) {
		for i, name := range columns {
			if ok, err := (Patterns{p}).matchTable(id, "."+name); err != nil {
				return nil, err
			} else if ok && !slices.Contains(key, i) {
				key = append(key, i)
			}
		}
	}
	return key, nil
}

// parseKeyColumns gives one pattern for each column of each table, in order.
func parseKeyColumns(text string) (Patterns, error) {
	var all Patterns
	for entry := range strings.SplitSeq(text, ";") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		table, columns, _ := strings.Cut(entry, ":")
		for column := range strings.SplitSeq(columns, ",") {
			if column = strings.TrimSpace(column); table == "" || column == "" || strings.Contains(column, ":") {
				return nil, fmt.Errorf("%s has an invalid format; write schema.table:column,column", entry)
			}
			patterns, err := ParsePatterns(table + "." + column)
			if err != nil {
				return nil, err
			}
			all = append(all, patterns...)
		}
	}
	return all, nil
}

// OverridesKeys reports whether some table's key may be other than its own.
func (r *Rules) OverridesKeys() bool {
	return len(keyColumns.Get(r.cfg)) > 0 || slices.ContainsFunc(r.rules, func(one *rule) bool { return one.key.isSet() })
}

// StrictKeys reports whether only a unique index that tells all rows apart may stand in
// for a primary key.
func (r *Rules) StrictKeys() bool { return keyFallback.Get(r.cfg) == "strict" }
