package snapshot

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyAFilterIsPlain(t *testing.T) {
	for statement, want := range map[string]string{
		"SELECT * FROM public.item":                               "*|public.item||[public item]",
		" select id,\n i.\"a b\" from \"My\".item as i ;\n":       "id,\n i.\"a b\"|\"My\".item as i||[My item]",
		"SELECT * FROM [dbo].[a.b] WHERE n > 1 OR m IN (1, 2);":   "*|[dbo].[a.b]|n > 1 OR m IN (1, 2)|[dbo a.b]",
		"SELECT t.* FROM `s`.`t` t WHERE id IN (SELECT x FROM u)": "t.*|`s`.`t` t|id IN (SELECT x FROM u)|[s t]",
		"SELECT * FROM s.t WHERE order_id > 0":                    "*|s.t|order_id > 0|[s t]",
		"SELECT * FROM s.t ORDER BY id":                           "",
		"SELECT * FROM s.t WHERE a ORDER BY id DESC":              "",
		"SELECT * FROM s.t WHERE a = 1LIMIT 5":                    "",
		"SELECT * FROM s.t WHERE a UNION SELECT * FROM s.u":       "",
		"SELECT * FROM s.t WHERE a -- why":                        "",
		"SELECT * FROM s.t, s.u":                                  "",
		"SELECT * FROM s.t JOIN s.u USING (id)":                   "",
		"SELECT DISTINCT id FROM s.t":                             "",
		"SELECT TOP 5 * FROM s.t":                                 "",
		"SELECT id + 1 AS id FROM s.t":                            "",
		"SELECT n id FROM s.t":                                    "",
		"":                                                        "",
	} {
		got := ""
		if s, name, ok := Plain(statement); ok {
			got = fmt.Sprint(s.Columns, "|", s.From, "|", s.Where, "|", name)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", statement, got, want)
		}
	}
}

func TestARangeIsSpeltOut(t *testing.T) {
	key := func(text string) (k Key) {
		for part := range strings.SplitSeq(text, " ") {
			k = append(k, []byte(part))
		}
		return k
	}
	order := []string{"a", "b"}
	conditions := Range{key("1 2"), key("3 4")}.Conditions(order, func(_ int, v []byte) string { return string(v) })
	got := Select{"*", "t", "x OR y"}.Ordered(order, conditions)
	if want := "SELECT * FROM t WHERE (x OR y) AND a >= 1 AND (a > 1 OR a = 1 AND b > 2) AND a <= 3 AND (a < 3 OR a = 3 AND b <= 4) ORDER BY a, b"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
