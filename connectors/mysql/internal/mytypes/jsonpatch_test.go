package mytypes

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/envelope"
)

// Each update is logged in part, and the one after it has the server's result
// as its old row. So the two texts must be the same, order of keys included.
func (l *lab) testPartialJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(10, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string {
		key := func() string { return pick(".a", ".bb", ".z", ".é", `."x y"`, `.""`, `."q\\"."`, `."\\u0001"`) }
		index := func() string { return pick("[0]", "[1]", "[9]", "[last]", "[last-1]", "[last - 9]") }
		return "'$" + pick(key(), ".a"+key(), ".bb"+index(), ".bb"+index()+key(), key()+index(), ".a"+key()+index()) + "'"
	}
	value := func() string {
		return pick("5", "-70000", "1.50", "NULL", "'s'", "REPEAT('long', 80)", "JSON_ARRAY(1, JSON_OBJECT('z', 2))", "JSON_OBJECT('a', 1e0)", "DATE '2024-02-29'")
	}

	table := l.create(t, "JSON")
	l.exec(t, "SET binlog_row_value_options = PARTIAL_JSON")
	defer l.exec(t, "SET binlog_row_value_options = ''")
	const rows, updates = 40, 8
	document := `(JSON_OBJECT('a', JSON_OBJECT('z', 'some text', 'é', JSON_ARRAY(1, 2)), 'bb', JSON_ARRAY(JSON_OBJECT('a', 1), 'text', 3), 'padding', REPEAT('x', %d)))`
	l.exec(t, "INSERT INTO %s (c) VALUES %s", table.Name, strings.Repeat(fmt.Sprintf(document, 2000)+",", rows-1)+fmt.Sprintf(document, 70000))
	l.changes(t, table)

	l.exec(t, "BEGIN")
	var statements []string
	for n := 1; n <= rows; n++ {
		for range updates {
			expression := "c"
			for range 1 + random.IntN(3) {
				if call := pick("JSON_SET", "JSON_SET", "JSON_REPLACE", "JSON_REMOVE"); call == "JSON_REMOVE" {
					expression = fmt.Sprintf("%s(%s, %s)", call, expression, path())
				} else {
					expression = fmt.Sprintf("%s(%s, %s, %s, %s, %s)", call, expression, path(), value(), path(), value())
				}
			}
			// The counter makes sure that the row changes.
			statements = append(statements, fmt.Sprintf("JSON_SET(%s, '$.counter', %d)", expression, len(statements)))
			l.exec(t, "UPDATE %s SET c = %s WHERE n = %d", table.Name, statements[len(statements)-1], n)
		}
	}
	l.exec(t, "COMMIT")

	var a envelope.Arena
	_, changes := l.changes(t, table)
	partial := 0
	for i, c := range changes {
		if c.after.State != binlog.Diff || i%updates == updates-1 {
			continue
		}
		partial++
		want, err := jsonFromLog(changes[i+1].before, &a)
		check(t, err)
		if got, err := PatchJSON(c.before, c.after.Data, &a); err != nil || !got.Equal(want) {
			t.Fatalf("%s logs %q, which gives\n%.600s, %v; want\n%.600s", statements[i], c.after.Data, got.Text(), err, want.Text())
		}
		if i%updates == 0 && i < 10*updates {
			survivesDamage(func(diffs []byte, a *envelope.Arena) (envelope.Value, error) { return PatchJSON(c.before, diffs, a) }, c.after.Data)
			survivesDamage(func(old []byte, a *envelope.Arena) (envelope.Value, error) { return PatchJSON(old, c.after.Data, a) }, c.before)
		}
	}
	if partial < rows*updates/2 {
		t.Errorf("only %d of %d updates were logged in part", partial, len(changes))
	}
}
