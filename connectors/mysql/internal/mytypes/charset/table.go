package charset

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A table holds a server's character for each code of a set. No code is the
// start of another.
type table struct {
	single [256]rune       // -1 for a byte that is no code on its own
	double []uint16        // by the code less 0x8000; 0 for no code
	longer map[uint32]rune // codes of three bytes, and of four up to the end of Unicode's first plane
	maxLen int
}

// A span is the range of one byte of a code.
type span struct{ first, last int }

// candidates holds, by their length, all byte strings that may be codes. Three
// bytes occur only in EUC-JP, and four only in GB18030.
var candidates = [...][]span{
	1: {{0x00, 0xff}},
	2: {{0x81, 0xfe}, {0x40, 0xfe}},
	3: {{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}},
	4: {{0x81, 0x84}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}},
}

var plainName = regexp.MustCompile(`^[a-z0-9]+$`)

func load(ctx context.Context, query Query, name string) (*Set, error) {
	if !plainName.MatchString(name) {
		return nil, errors.New("that is not the name of a character set")
	}
	t := &table{longer: map[uint32]rune{}}
	for i := range t.single {
		t.single[i] = -1
	}
	err := query(ctx, "SELECT MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = '"+name+"' LIMIT 1",
		func(cells [][]byte) (err error) {
			t.maxLen, err = strconv.Atoi(string(cells[0]))
			return err
		})
	switch {
	case err != nil:
		return nil, err
	case t.maxLen < 1 || t.maxLen >= len(candidates) || t.maxLen == 4 && name != "gb18030":
		return nil, errors.New("the server lacks it, or spoor does not know its form; convert the column to utf8mb4")
	case t.maxLen > 1:
		t.double = make([]uint16, 0x8000)
	}
	for _, spans := range candidates[1 : t.maxLen+1] {
		if err := query(ctx, codesSQL(name, spans), t.add); err != nil {
			return nil, err
		}
	}
	set := &Set{MaxLen: t.maxLen, next: t.next, keepsASCII: true}
	for b, r := range t.single[:utf8.RuneSelf] {
		set.keepsASCII = set.keepsASCII && r == rune(b)
	}
	return set, nil
}

// codesSQL asks for each candidate that the server takes as one character, and
// for its UTF-8. The limit overrides sql_select_limit.
func codesSQL(name string, spans []span) string {
	var bytes, tables []string
	for i, s := range spans {
		var rows []string
		for b := s.first; b <= s.last; b++ {
			rows = append(rows, fmt.Sprintf("SELECT %d n", b))
		}
		bytes = append(bytes, fmt.Sprintf("b%d.n", i))
		tables = append(tables, fmt.Sprintf("(%s) b%d", strings.Join(rows, " UNION ALL "), i))
	}
	code := "CHAR(" + strings.Join(bytes, ", ") + ")"
	text := "CONVERT(" + code + " USING " + name + ")"
	return fmt.Sprintf("SELECT HEX(%[1]s), HEX(CONVERT(%[2]s USING utf8mb4)) FROM %[3]s WHERE HEX(%[2]s) = HEX(%[1]s) AND CHAR_LENGTH(%[2]s) = 1 LIMIT 1000000",
		code, text, strings.Join(tables, ", "))
}

func (t *table) add(cells [][]byte) error {
	code, codeErr := strconv.ParseUint(string(cells[0]), 16, 32)
	text, textErr := hex.DecodeString(string(cells[1]))
	r, size := utf8.DecodeRune(text)
	switch {
	case code <= 0xff && (size == 0 || r == unmapped && code != unmapped):
		// MySQL takes some bytes that begin a longer code as one on their own.
	case codeErr != nil || textErr != nil || size == 0 || size != len(text):
		return fmt.Errorf("the code %s is not one character", cells[0])
	case code <= 0xff:
		t.single[code] = r
	case code>>15 == 1 && r <= 0xffff && t.double != nil:
		t.double[code-0x8000] = uint16(r)
	default:
		t.longer[uint32(code)] = r
	}
	return nil
}

func (t *table) next(text []byte) (rune, int) {
	if r := t.single[text[0]]; r >= 0 {
		return r, 1
	}
	code := uint32(text[0])
	for size := 2; size <= min(t.maxLen, len(text)); size++ {
		code = code<<8 | uint32(text[size-1])
		if code>>15 == 1 && t.double[code-0x8000] != 0 {
			return rune(t.double[code-0x8000]), 2
		}
		if r, ok := t.longer[code]; ok {
			return r, size
		}
		if size == 4 && text[1]-'0' <= 9 {
			return beyondFirstPlane(text), 4
		}
	}
	return unmapped, 1
}

// beyondFirstPlane reads the codes of GB18030 that count through the other
// planes in order.
func beyondFirstPlane(code []byte) rune {
	n := ((rune(code[0])-0x90)*10+rune(code[1])-'0')*1260 + (rune(code[2])-0x81)*10 + rune(code[3]) - '0'
	if n < 0 || n > unicode.MaxRune-0x10000 {
		return unmapped
	}
	return 0x10000 + n
}
