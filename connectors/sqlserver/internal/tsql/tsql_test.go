package tsql

import (
	"go/ast"
	goparser "go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/parser"
)

func isOneStatement(t *testing.T, text string) bool {
	script, err := parser.Parse(t.Context(), strings.NewReader(text))
	return err == nil && len(script.Batches) == 1 && len(script.Batches[0].Statements) == 1
}

// constants reads them from the source, so that none can be forgotten.
func constants(t *testing.T) (texts []string) {
	file, err := goparser.ParseFile(token.NewFileSet(), "tsql.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(n ast.Node) bool {
		if spec, ok := n.(*ast.ValueSpec); ok {
			text, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value) // an empty one fails the test
			texts = append(texts, text)
		}
		return true
	})
	return texts
}

func TestEveryStatementParses(t *testing.T) {
	statements := append(constants(t), LockTimeout(-1), LockTimeout(10000), Isolation("SNAPSHOT"), Isolation("REPEATABLE READ"), Isolation("READ COMMITTED"), Isolation("READ UNCOMMITTED"))
	for _, name := range []string{"item", "select", "a b.c", "x]; DROP TABLE y --", "it's 100%s", "é表"} {
		table, columns := Name(name, name), []Column{{Name: name}, {Name: name + "2", AsText: true}}
		statements = append(statements, Touch(table), Lock(table), Scan(table, columns), Scan(table, nil), "SELECT "+Text(name))
		for _, r := range []Reading{Direct, ByFunction} {
			statements = append(statements, r.Probe([]string{name}), r.Probe([]string{name, "other"}), r.Page(name, columns), r.Page(name, nil))
		}
	}
	for _, text := range statements {
		if !isOneStatement(t, text) {
			t.Errorf("not one statement of T-SQL:\n%s", text)
		}
	}
	for _, text := range []string{"SELECT a, FROM t", "SELECT a FROM t WHERE (a, b) > (1, 2)"} {
		if isOneStatement(t, text) {
			t.Errorf("the parser takes %s", text)
		}
	}
}
