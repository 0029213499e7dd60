package charset

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// stride thins out the codes beyond Unicode's first plane, which are computed
// and not looked up. The large run takes them all.
var stride = 101

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func queryOn(db *sql.DB) Query {
	return func(ctx context.Context, query string, row func([][]byte) error) error {
		rows, err := db.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		names, _ := rows.Columns()
		cells, targets := make([][]byte, len(names)), make([]any, len(names))
		for i := range cells {
			targets[i] = &cells[i]
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(targets...); err == nil {
				err = row(cells)
			}
		}
		return errors.Join(err, rows.Err())
	}
}

// The texts hold their codes in a row, so that a wrong length shows too.
func TestEveryCodeIsConvertedAsByTheServer(t *testing.T) {
	for _, version := range []localmysql.Version{localmysql.DefaultVersion(), localmysql.MariaDB} {
		t.Run(version.String(), func(t *testing.T) {
			server, err := localmysql.Start(t.Context(), localmysql.Options{Version: version})
			check(t, err)
			defer server.Close()
			check(t, server.Exec(t.Context(), `CREATE DATABASE d; USE d; CREATE TABLE byte (n int);
				INSERT INTO byte WITH RECURSIVE c (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c WHERE n < 255) SELECT n FROM c`))
			query := queryOn(server.DB())
			cache, sets := NewCache(query), 0
			check(t, query(t.Context(), "SELECT CHARACTER_SET_NAME, MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'",
				func(cells [][]byte) error {
					name := string(cells[0])
					set, err := cache.Get(t.Context(), name)
					if err != nil {
						return err
					}
					if sets++; fmt.Sprint(set.MaxLen) != string(cells[1]) {
						t.Errorf("the longest code of %s has %s bytes, not %d", name, cells[1], set.MaxLen)
					}
					compare(t, query, name, set)
					return nil
				}))
			if sets < 39 {
				t.Errorf("only %d sets were compared", sets)
			}
			for _, name := range []string{"nosuch", "", "a'b"} {
				if _, err := cache.Get(t.Context(), name); err == nil {
					t.Errorf("%q is taken as a character set", name)
				}
			}
		})
	}
}

func compare(t *testing.T, query Query, name string, set *Set) {
	texts := []string{
		codesOf(name, "CHAR(a.n)", "byte a"),
		fmt.Sprintf("CONVERT(_utf8mb4 X'%x' USING %s)", characters(set), name),
	}
	if set.MaxLen > 1 && set.next != nil {
		texts = append(texts, codesOf(name, "CHAR(a.n, b.n)", "byte a, d.byte b"))
	}
	switch name {
	case "ujis", "eucjpms":
		texts = append(texts, codesOf(name, "CHAR(0x8f, a.n, b.n)", "byte a, d.byte b"))
	case "gb18030":
		texts = append(texts, fmt.Sprintf("CONVERT(X'%x' USING gb18030)", fourByteCodes()))
	}
	for _, text := range texts {
		err := query(t.Context(), fmt.Sprintf("SET group_concat_max_len = 1000000; SELECT CAST(t AS BINARY), CONVERT(t USING utf8mb4) FROM (SELECT %s t LIMIT 1) s", text),
			func(cells [][]byte) error {
				got, want := set.Append(nil, cells[0]), withoutSurrogates(cells[1])
				if len(got) > set.Room(len(cells[0])) {
					t.Errorf("%s needs more room", name)
				}
				if !bytes.Equal(got, want) {
					i := 0
					for i < min(len(got), len(want)) && got[i] == want[i] {
						i++
					}
					t.Errorf("%s gives %.8q at byte %d, but the server %.8q, for %.60s", name, got[i:], i, want[i:], text)
				}
				return nil
			})
		check(t, err)
	}
	random, junk := rand.New(rand.NewPCG(1, 2)), make([]byte, 9)
	for range 2000 {
		for i := range junk {
			junk[i] = byte(random.Uint32())
		}
		if text := junk[:random.IntN(len(junk))]; !set.IsUTF8(text) && !utf8.Valid(set.Append(nil, text)) {
			t.Fatalf("%s turns %x into bad UTF-8", name, text)
		}
	}
}

// codesOf joins all byte strings that the server takes as one character.
func codesOf(name, code, from string) string {
	return fmt.Sprintf(`CONVERT((SELECT GROUP_CONCAT(%[2]s SEPARATOR '') FROM d.%[3]s
		WHERE CONVERT(CONVERT(%[2]s USING %[1]s) USING utf8mb4) IS NOT NULL
		AND HEX(CONVERT(%[2]s USING %[1]s)) = HEX(%[2]s) AND CHAR_LENGTH(CONVERT(%[2]s USING %[1]s)) = 1) USING %[1]s)`, name, code, from)
}

func characters(set *Set) (text []byte) {
	last := rune(0xffff)
	if set.MaxLen == 4 {
		last = unicode.MaxRune
	}
	for r := range last + 1 {
		if r <= 0xffff || int(r)%stride == 0 {
			text = utf8.AppendRune(text, r)
		}
	}
	return text
}

func fourByteCodes() (text []byte) {
	for n := range 126 * 12600 {
		if n < 4*12600 || n%stride == 0 {
			text = append(text, byte(0x81+n/12600), byte('0'+n/1260%10), byte(0x81+n/10%126), byte('0'+n%10))
		}
	}
	return text
}

// withoutSurrogates does to the halves that ucs2 allows what converters do.
func withoutSurrogates(text []byte) []byte {
	for i := range len(text) - 2 {
		if text[i] == 0xed && text[i+1] >= 0xa0 {
			copy(text[i:], "\ufffd")
		}
	}
	return text
}
