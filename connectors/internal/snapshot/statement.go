package snapshot

import (
	"regexp"
	"strings"
	"sync"
)

// A Select is a query of one table, in parts that are SQL.
type Select struct {
	Columns, From string
	Where         string // may be empty
}

// String gives the query for all rows.
func (s Select) String() string { return s.where(nil) }

// Ordered gives the query for the rows that meet some conditions, in the order of some columns.
func (s Select) Ordered(order, conditions []string) string {
	return s.where(conditions) + " ORDER BY " + strings.Join(order, ", ")
}

func (s Select) where(conditions []string) string {
	if s.Where != "" {
		conditions = append([]string{"(" + s.Where + ")"}, conditions...)
	}
	query := "SELECT " + s.Columns + " FROM " + s.From
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return query
}

// Conditions spells a range out column by column, for servers that cannot compare
// rows, or use no index for that. value gives the SQL for a key's value in a column.
func (r Range) Conditions(order []string, value func(column int, v []byte) string) (conditions []string) {
	spell := func(key Key, beyond, last string) {
		if key == nil {
			return
		}
		var either []string
		equal := ""
		for i, column := range order {
			v := value(i, key[i])
			if i == 0 && len(order) > 1 { // which any server can seek by
				conditions = append(conditions, column+" "+beyond+"= "+v)
			}
			if i == len(order)-1 {
				beyond = last
			}
			either, equal = append(either, equal+column+" "+beyond+" "+v), equal+column+" = "+v+" AND "
		}
		conditions = append(conditions, "("+strings.Join(either, " OR ")+")")
	}
	spell(r.After, ">", ">")
	spell(r.UpTo, "<", "<=")
	return conditions
}

const (
	identifier = "(?:[\\pL_][\\pL\\d_]*|\"[^\"]+\"|`[^`]+`|\\[[^\\]]+\\])"
	selected   = `(?:` + identifier + `\.)?(?:\*|` + identifier + `)`
)

// plainSelect takes half a megabyte, and few connectors have statements of their own.
var plainSelect = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*SELECT\s+(` + selected + `(?:\s*,\s*` + selected + `)*)\s+FROM\s+` +
		`((` + identifier + `(?:\.` + identifier + `)*)(?:\s+(?:AS\s+)?` + identifier + `)?)(?:\s+WHERE\s+(.+?))?[\s;]*$`)
})

var (
	namePart = regexp.MustCompile(identifier)
	// beyondWhere also matches inside strings and subqueries, which errs on the safe side.
	beyondWhere = regexp.MustCompile(`(?i)(?:\b|\d)(?:order|group|having|limit|offset|fetch|union|intersect|except|minus|window|qualify|for|option|lock|into|procedure)\b|[;#]|--|/\*`)
)

// Plain takes a user's statement apart, if it is only some columns of one table and
// perhaps a WHERE. Such a one can be read in the order of that table's key. name has
// the parts of the table's name, without their quotes.
func Plain(statement string) (s Select, name []string, ok bool) {
	m := plainSelect().FindStringSubmatch(statement)
	if m == nil || beyondWhere.MatchString(m[4]) {
		return Select{}, nil, false
	}
	for _, part := range namePart.FindAllString(m[3], -1) {
		if strings.ContainsAny(part[:1], "\"`[") {
			part = part[1 : len(part)-1]
		}
		name = append(name, part)
	}
	return Select{Columns: m[1], From: m[2], Where: m[4]}, name, true
}
