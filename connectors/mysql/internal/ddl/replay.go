package ddl

import "strings"

// Replay applies the DDL of a record in Debezium's history topic, which may hold several statements.
// Its SET and USE statements change s, which the caller keeps from one record to the next.
func (c *Catalog) Replay(s *Session, text string) []Change {
	var changes []Change
	for text != "" {
		r := run{parser: newParser(c.server, *s, text), catalog: c}
		end := r.parser
		switch {
		case r.accept("USE"):
			s.Database = r.name()
		case r.is("SET") && !r.sees("SET", "STATEMENT"):
			r.assignments(s)
		case r.sees("UNIQUE", "INDEX"): // Debezium records CREATE INDEX without its first word
			r.createIndex(false)
		default:
			r.statement()
			// The body of a routine holds statements that did not run.
			if r.result.Kind != Definition {
				return changes
			}
		}
		changes = append(changes, r.result.Changes...)
		for !end.done() {
			end.advance()
		}
		text = text[end.tok.end():]
	}
	return changes
}

func (p *parser) assignments(s *Session) {
	for p.acceptAny("SET", ",") {
		for p.acceptAny("@", "GLOBAL", "SESSION", "LOCAL", ".") {
		}
		variable := strings.ToLower(p.advance().body())
		p.accept(":")
		p.accept("=")
		value := p.tok.value(p.mode)
		switch variable {
		case "character_set_server":
			s.ServerCharset = value
		case "sql_mode":
			s.SQLMode = parseMode(value)
		case "explicit_defaults_for_timestamp":
			s.ImplicitTimestampDefaults = p.is("OFF") || value == "0"
		}
		p.skipTo(",")
	}
}

// parseMode reads the value of @@sql_mode.
func parseMode(names string) Mode {
	var mode Mode
	for name := range strings.SplitSeq(strings.ToUpper(names), ",") {
		mode |= modeNames[strings.TrimSpace(name)]
	}
	return mode
}

var modeNames = map[string]Mode{
	"REAL_AS_FLOAT":        RealAsFloat,
	"ANSI_QUOTES":          ANSIQuotes,
	"NO_BACKSLASH_ESCAPES": NoBackslashEscapes,
	"ANSI":                 RealAsFloat | ANSIQuotes,
	"ORACLE":               Oracle | ANSIQuotes,
	"MAXDB":                MaxDB | ANSIQuotes,
	"MSSQL":                msSQL | ANSIQuotes,
	"DB2":                  ANSIQuotes,
	"POSTGRESQL":           ANSIQuotes,
}
