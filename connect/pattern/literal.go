package pattern

import (
	"strings"
	"unicode/utf8"
)

// A literal is an expression that stands for one ASCII text. A list can name thousands
// of tables that way, and the engine would take seconds to hold each table to each name.
type literal struct {
	text string
	fold bool
}

// literalOf returns nil for any other expression.
func literalOf(expr string, fold bool) *literal {
	const special = `\.+*?()|[]{}^$`
	var text strings.Builder
	for i := 0; i < len(expr); i++ {
		c := expr[i]
		if c == '\\' && i+1 < len(expr) && strings.IndexByte(special, expr[i+1]) >= 0 {
			i++
		} else if c >= utf8.RuneSelf || strings.IndexByte(special, c) >= 0 {
			return nil
		}
		text.WriteByte(expr[i])
	}
	return &literal{text.String(), fold}
}

// matches folds only ASCII: a letter such as the Kelvin sign would change the length.
func (l *literal) matches(s string) bool {
	return len(s) == len(l.text) && (s == l.text || l.fold && strings.EqualFold(s, l.text))
}
