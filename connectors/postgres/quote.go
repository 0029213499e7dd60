package postgres

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

func quoteName(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// quoteText relies on standard_conforming_strings, which every session has on.
func quoteText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// foldName reads a name as SQL does.
func foldName(name string) string {
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		return r
	}, name)
}
