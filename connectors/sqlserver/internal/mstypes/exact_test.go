package mstypes

import (
	"testing"
	"unicode/utf8"
)

func TestACursorWithACharacterOfTwoCodesIsNotExact(t *testing.T) {
	for _, c := range []struct {
		system            int
		collation, cursor string
		exact             bool
	}{
		{typeVarChar, "Japanese_BIN2", "a纊", false}, // ED40 and FA5C
		{typeChar, "Japanese_XJIS_140_BIN", "≒", false},
		{typeVarChar, "Japanese_BIN2", "日本ｱ十", true},
		{typeVarChar, "Japanese_CI_AS", "纊", true},
		{typeNVarChar, "Japanese_BIN2", "纊", true},
		{typeVarChar, "Chinese_Taiwan_Stroke_BIN", "十", false}, // A2CC and A451
		{typeVarChar, "Chinese_PRC_BIN", "十", true},
		{typeVarChar, "Latin1_General_100_BIN2_UTF8", "纊十", true},
		{typeNVarChar, "Latin1_General_CI_AS", "a\ufffd", false},
	} {
		if got := (Type{System: c.system, Collation: c.collation}).IsExact(c.cursor); got != c.exact {
			t.Errorf("%q under %s is exact: %t", c.cursor, c.collation, got)
		}
	}
	if n := utf8.RuneCountInString(shiftJISTwins()); n != 396 {
		t.Errorf("code page 932 has %d twins, want 396", n)
	}
}
