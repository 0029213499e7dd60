package javatext

import "unicode/utf8"

// DecodeRune is utf8.DecodeRune with Java's count of the bytes that one U+FFFD
// replaces: a character that is cut short, or a whole encoded surrogate, where
// Go takes a single byte.
func DecodeRune(s []byte) (r rune, size int) {
	if r, size = utf8.DecodeRune(s); r != utf8.RuneError || size != 1 {
		return r, size
	}
	if s[0] == 0xed {
		for size < min(len(s), 3) && !utf8.RuneStart(s[size]) {
			size++
		}
		return r, size
	}
	for size < len(s) && !utf8.FullRune(s[:size+1]) {
		size++
	}
	return r, size
}

// AppendText appends s with U+FFFD in place of what is not UTF-8.
func AppendText(dst, s []byte) []byte {
	if utf8.Valid(s) {
		return append(dst, s...)
	}
	for len(s) > 0 {
		r, size := DecodeRune(s)
		dst, s = utf8.AppendRune(dst, r), s[size:]
	}
	return dst
}
