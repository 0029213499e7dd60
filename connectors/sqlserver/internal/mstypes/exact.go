package mstypes

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/japanese"
)

// big5Twins are the characters that have two codes in code page 950.
const big5Twins = "═╞╡╪╭╮╯╰十卅"

// shiftJISTwins are those of code page 932.
var shiftJISTwins = sync.OnceValue(func() string {
	var twins []rune
	codes, decoder := map[rune]int{}, japanese.ShiftJIS.NewDecoder()
	for code := 0x8140; code <= 0xfcfc; code++ {
		text, _ := decoder.Bytes([]byte{byte(code >> 8), byte(code)}) // what is no code gives U+FFFD
		if r, size := utf8.DecodeRune(text); size == len(text) && r != utf8.RuneError {
			if codes[r]++; codes[r] == 2 {
				twins = append(twins, r)
			}
		}
	}
	return string(twins)
})

// IsExact reports whether the [Type.Literal] of a cursor's text sorts where its row does.
// It does not if the driver could not decode a character. Nor does it under a collation that
// sorts by bytes, if a character has two codes: the server may pick the other.
func (t Type) IsExact(cursor string) bool {
	collation := strings.ToUpper(t.Collation)
	switch {
	case strings.ContainsRune(cursor, utf8.RuneError):
		return false
	case t.System != typeChar && t.System != typeVarChar, !strings.Contains(collation, "_BIN"), strings.Contains(collation, "_UTF8"):
		return true
	case strings.HasPrefix(collation, "JAPANESE"):
		return !strings.ContainsAny(cursor, shiftJISTwins())
	case strings.HasPrefix(collation, "CHINESE") && !strings.HasPrefix(collation, "CHINESE_PRC") && !strings.HasPrefix(collation, "CHINESE_SIMPLIFIED"):
		return !strings.ContainsAny(cursor, big5Twins)
	}
	return true
}
