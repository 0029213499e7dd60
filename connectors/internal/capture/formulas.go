package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/expression"
	"github.com/spoorcdc/spoor/envelope"
)

// formulas are the conditions and the derived columns of one table.
type formulas struct {
	conditions, derived []formula
}

type formula struct {
	option[*expression.Formula]
	*expression.Program
	slot    int      // of a derived column
	columns []string // that it reads, as the table spells them
}

// formulasOf lists what the rules say, with the derived columns in the order of their names.
func (g ruling) formulasOf() (f formulas) {
	for _, m := range g.matches {
		if m.where.isSet() {
			f.conditions = append(f.conditions, formula{option: m.where})
		}
		for _, o := range m.derived {
			f.derived = append(f.derived, formula{option: o})
		}
	}
	slices.SortStableFunc(f.derived, func(a, b formula) int { return strings.Compare(a.column, b.column) })
	return f
}

// inputs returns those of a table's columns that the formulas read.
func (f formulas) inputs(columns []string) (indexes []int) {
	for _, one := range slices.Concat(f.conditions, f.derived) {
		for _, name := range one.value.Columns() {
			if i := findColumn(columns, name); i >= 0 && !slices.Contains(indexes, i) {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// compile comes after every input has its slot. names are those of all columns.
func (f *formulas) compile(t *Table, columns []Column, names []string) error {
	var errs []error
	for i := range f.conditions {
		one := &f.conditions[i]
		if err := one.compile(t, columns, names); err != nil {
			errs = append(errs, err)
		} else if one.Type != envelope.TypeBoolean {
			errs = append(errs, ruleError(one.key, "for table %s it is of type %v, and a condition must be true or false", t.ID, one.Type))
		}
	}
	for i := range f.derived {
		errs = append(errs, f.derived[i].compile(t, columns, names))
	}
	return errors.Join(errs...)
}

func (f *formula) compile(t *Table, columns []Column, names []string) (err error) {
	var inputs []expression.Input
	for _, name := range f.value.Columns() {
		i := findColumn(names, name)
		switch {
		case i < 0:
			return ruleError(f.key, "table %s has no column %s; use the source's names, and put text in quotes", t.ID, name)
		case columns[i].Schema == nil:
			return ruleError(f.key, "column %s of %s has a type that events leave out; set include.unknown.datatypes=true", name, t.ID)
		}
		inputs, f.columns = append(inputs, expression.Input{Slot: t.slots[i], Schema: columns[i].Schema}), append(f.columns, names[i])
	}
	if f.Program, err = f.value.Plan(inputs); err != nil {
		return ruleError(f.key, "it does not suit table %s: %w", t.ID, err)
	}
	return nil
}

func columnsOf(list []formula) (names []string) {
	for _, f := range list {
		names = append(names, f.columns...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// ConditionColumns names the columns that decide whether a row is published.
func (t *Table) ConditionColumns() []string { return columnsOf(t.conditions) }

// DerivedFrom names those that derived columns are made of.
func (t *Table) DerivedFrom() []string { return columnsOf(t.derived) }

// admit reports whether a new row meets the conditions, and if so fills in its derived columns.
func (f *formulas) admit(row []envelope.Value, a *envelope.Arena) (admitted bool, err error) {
	for i := range f.conditions {
		if v, err := f.conditions[i].Run(row, a); err != nil {
			return false, RuleError{f.conditions[i].key, err}
		} else if !v.Bool() { // which null is not
			return false, nil
		}
	}
	for i := range f.derived {
		if row[f.derived[i].slot], err = f.derived[i].Run(row, a); err != nil {
			return false, RuleError{f.derived[i].key, err}
		}
	}
	return true, nil
}

// admitted reports whether an old row may have been published. In doubt it was, since a
// needless delete leaves a topic right, and a missing one does not.
func (f *formulas) admitted(row []envelope.Value, a *envelope.Arena) bool {
	for i := range f.conditions {
		if v, err := f.conditions[i].Run(row, a); err == nil && !v.Bool() {
			return false
		}
	}
	f.deriveOld(row, a)
	return true
}

// deriveOld marks a derived column as absent if the row does not allow it to be worked out.
func (f *formulas) deriveOld(row []envelope.Value, a *envelope.Arena) {
	for i := range f.derived {
		v, err := f.derived[i].Run(row, a)
		if err != nil {
			v = envelope.Absent(envelope.Value{})
		}
		row[f.derived[i].slot] = v
	}
}

// admits applies a table's formulas to a new row. ok is not set if one has failed.
func (e *Emitter) admits(t *Table, row []envelope.Value) (admitted, ok bool) {
	if !t.hasFormulas {
		return true, true
	}
	admitted, err := t.admit(row, e.Arena())
	if err == nil || e.muted { // a muted change has been judged by an earlier task
		return admitted, err == nil
	}
	cure := "Correct the expression"
	if _, lacks := errors.AsType[expression.Unavailable](err); lacks {
		cure = "Have the database log whole rows, as REPLICA IDENTITY FULL does on PostgreSQL"
	}
	err = fmt.Errorf("a row of table %s%s: %w. %s; to go on without this change, set %s=warn", t.ID, t.describeKey(row), err, cure, ProcessingFailures.Name())
	if err = e.Tolerate(BadChange{err}, e.failureMode); err != nil && e.refused == nil {
		e.refused = errors.Unwrap(err) // so that nobody tolerates and counts it again
	}
	return false, false
}

// Refused returns the error of a rule that has failed on a row, which then gave no
// record. Unless it is taken from here, it makes every further Send fail.
func (e *Emitter) Refused() error {
	err := e.refused
	e.refused = nil
	return err
}

// keyOnly returns a row that has the key of another, and lacks all else.
func (t *Table) keyOnly(row []envelope.Value, a *envelope.Arena) []envelope.Value {
	bare := a.Values(t.width)
	copy(bare, t.blank)
	for _, slot := range t.key {
		bare[slot] = row[slot]
	}
	return bare
}

// standIn is what a converter writes for a column that a row lacks.
func standIn(s *envelope.Schema) envelope.Value {
	switch {
	case s.Optional:
		return envelope.Value{}
	case s.Name == envelope.DecimalName || s.Type == envelope.TypeBytes && s.Name == "":
		return envelope.Bytes([]byte{0})
	}
	switch s.Type {
	case envelope.TypeBoolean:
		return envelope.Bool(false)
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return envelope.Float(0)
	case envelope.TypeString, envelope.TypeBytes:
		return envelope.String("")
	case envelope.TypeArray, envelope.TypeMap, envelope.TypeStruct:
		items := make([]envelope.Value, len(s.Fields))
		for i, f := range s.Fields {
			items[i] = standIn(f.Schema)
		}
		return envelope.List(items)
	}
	return envelope.Int(0)
}
