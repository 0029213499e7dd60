package ddl

import "strings"

// reportedText returns the rest of the statement as Debezium reports it: without the comments around it, and
// for MySQL as it was rewritten for Debezium's parser.
func (p *parser) reportedText() string {
	var out strings.Builder
	cut := p.versioned
	for at, anchored := p.tok.start, false; !p.done(); at = p.advance().end() {
		out.WriteString(p.text[at:p.tok.start])
		if !p.server.MariaDB && p.is(newKeywords...) && (anchored || typeNames[strings.ToUpper(p.following().tok.text)].Type != "") {
			out.WriteString(quote(p.tok.text))
		} else {
			out.WriteString(p.debeziumText(p.tok))
		}
		anchored = p.is(nameAnchors...)
		if p.versioned && p.server.MariaDB {
			cut = cut || p.following().done()
		}
	}
	if cut && p.server.MariaDB {
		// Debezium would leave out a versioned comment at either end, and with it a part of the definition.
		return strings.Clone(strings.TrimSpace(p.text[:p.tok.start]))
	}
	return out.String()
}

// Debezium puts backticks around these words where they come before a type, or after one of nameAnchors.
var newKeywords = []string{
	"AUTO", "CUME_DIST", "DENSE_RANK", "FIRST_VALUE", "JSON_TABLE", "LAG", "LAST_VALUE", "LEAD", "MANUAL", "NTH_VALUE", "NTILE",
	"OFFLINE", "ONLINE", "PARALLEL", "PERCENT_RANK", "QUALIFY", "RANK", "ROW_NUMBER", "TABLESAMPLE", "URL", "VECTOR",
}

var nameAnchors = []string{
	"ADD", "AFTER", "ALTER", "CHANGE", "COLUMN", "CONSTRAINT", "DATABASE", "DROP", "EXISTS", "INDEX", "KEY", "LIKE", "MODIFY",
	"ON", "PARTITION", "REFERENCES", "SCHEMA", "TABLE", "TO", "TRUNCATE",
}

// debeziumText returns a token as Debezium's parser sees it. For MySQL, a string's double quotes become single.
func (p *parser) debeziumText(t token) string {
	if p.server.MariaDB || t.kind != stringToken || t.text[0] != '"' {
		return t.text
	}
	return "'" + strings.ReplaceAll(t.body(), "'", "''") + "'"
}
