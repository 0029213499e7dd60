package reload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/tabular"
)

// A Query asks for rows of a table.
type Query struct {
	// Ordered asks for them in the layout's order, and Backward against it.
	Ordered, Backward bool
	// After and Through, where set, bound that order.
	After, Through Cursor
	// Keys, if set, are the rows, without any surrogate key.
	Keys []Cursor
	// Nulls asks for the rows that the order has no place for.
	Nulls bool
	// Where is a user's condition.
	Where string
	// Statement, if set, is a user's SELECT that stands for the table.
	Statement string
	// Definition, if set, is what a [Definer] gave. The read fails with ErrAltered if the table has another.
	Definition string
	// Trial asks for no row, and so waits for nothing. It shows whether the query would work.
	Trial bool
	// Limit is 0 for none.
	Limit int

	// Enough, if set, is asked before each row. Once it says so, the rest are passed over.
	Enough func() bool
	// Waiting, if set, hears what holds the read up.
	Waiting func(why string)
}

// Wants reports whether the next row is wanted.
func (q Query) Wants() bool { return q.Enough == nil || !q.Enough() }

// Wait tells what holds the read up.
func (q Query) Wait(why string) {
	if q.Waiting != nil {
		q.Waiting(why)
	}
}

// Clauses returns the query's WHERE and ORDER BY, with a space before them.
func (q Query) Clauses(l *Layout) (string, error) {
	var w sqlWriter
	var conditions []string
	if q.After != nil {
		conditions = append(conditions, w.compare(l, q.After, ">", ">"))
	}
	if q.Through != nil {
		conditions = append(conditions, w.compare(l, q.Through, "<", "<="))
	}
	if q.Keys != nil {
		conditions = append(conditions, w.anyOf(l.identity(), q.Keys))
	}
	if q.Nulls {
		conditions = append(conditions, join(l.Order, " IS NULL", " OR "))
	}
	if q.Trial {
		conditions = append(conditions, "1 = 0")
	}
	if q.Where != "" {
		conditions = append(conditions, q.Where+"\n") // which may end in a comment
	}
	var clauses string
	if conditions != nil {
		clauses = " WHERE (" + strings.Join(conditions, ") AND (") + ")"
	}
	if q.Backward {
		clauses += " ORDER BY " + join(l.Order, " DESC", ", ")
	} else if q.Ordered {
		clauses += " ORDER BY " + join(l.Order, "", ", ")
	}
	return clauses, w.err
}

func join(columns []Column, suffix, separator string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.SQL + suffix
	}
	return strings.Join(parts, separator)
}

// An sqlWriter keeps the first error of its literals.
type sqlWriter struct{ err error }

func (w *sqlWriter) literals(columns []Column, at Cursor) []string {
	literals := make([]string, len(columns))
	if len(at) != len(columns) {
		w.err = tabular.ErrAltered
		return literals
	}
	for i, c := range columns {
		var err error
		if literals[i], err = c.Literal(at[i]); err != nil {
			w.err = cmp.Or(w.err, fmt.Errorf("a value of key column %s: %w", c.Name, err))
		}
	}
	return literals
}

// compare takes one operator for the last column, and its strict form for the others.
func (w *sqlWriter) compare(l *Layout, at Cursor, strict, last string) string {
	values := w.literals(l.Order, at)
	if l.Tuples && len(values) > 1 {
		return fmt.Sprintf("(%s) %s (%s)", join(l.Order, "", ", "), last, strings.Join(values, ", "))
	}
	var condition string
	for i, c := range slices.Backward(l.Order) {
		if condition == "" {
			condition = fmt.Sprintf("%s %s %s", c.SQL, last, values[i])
		} else { // in a form that bounds the leading column for an index
			condition = fmt.Sprintf("%s %s= %s AND (%[1]s %[2]s %[3]s OR %s)", c.SQL, strict, values[i], condition)
		}
	}
	return condition
}

func (w *sqlWriter) anyOf(columns []Column, keys []Cursor) string {
	each := make([]string, len(keys))
	for i, key := range keys {
		values := w.literals(columns, key)
		for j := 0; j < len(values) && len(columns) > 1; j++ {
			values[j] = columns[j].SQL + " = " + values[j]
		}
		each[i] = strings.Join(values, " AND ")
	}
	if len(columns) == 1 {
		return columns[0].SQL + " IN (" + strings.Join(each, ", ") + ")"
	}
	return strings.Join(each, " OR ")
}
