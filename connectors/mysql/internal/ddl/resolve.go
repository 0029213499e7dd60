package ddl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	textTypes = []Type{TinyText, Text, MediumText, LongText}
	blobTypes = []Type{TinyBlob, Blob, MediumBlob, LongBlob}
	blobBytes = []int{1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1}
)

func (t Type) hasCharset() bool {
	return t == Char || t == VarChar || t == Enum || t == Set || slices.Contains(textTypes, t)
}

func (t Type) isLarge() bool { return slices.Contains(textTypes, t) || slices.Contains(blobTypes, t) }

// sizeFor returns the place in textTypes or blobTypes of the smallest that holds so many bytes.
func sizeFor(bytes int) int {
	size, _ := slices.BinarySearch(blobBytes, bytes)
	return min(size, len(blobBytes)-1)
}

// resolve completes a declared column, given the character set of its table and that of a CONVERT TO beside it.
func (c *columnDef) resolve(server Server, table, converted charset) error {
	if !c.Type.hasCharset() {
		c.fit(server, c.capacity, 1)
		return nil
	}
	cs := c.charset.or(table, table)
	if converted.name != "" && c.charset.name != binaryCharset {
		cs = converted
	}
	if err := c.setCharset(server, cs, c.capacity); err != nil {
		return err
	}
	for i, label := range c.Labels {
		if c.rawLabels[i] && !readsAsUTF8(label, cs.name) || !utf8.ValidString(label) {
			return fmt.Errorf("a label of column %s is given as bytes in %s", c.Name, cs.name)
		}
		if cs.name != binaryCharset {
			c.Labels[i] = storable(strings.TrimRight(label, " "), cs.name)
		}
	}
	return nil
}

// storable gives a question mark for each character that a character set lacks, as the server does.
// It knows only the sets that need no table.
func storable(label, charsetName string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case charsetName == "ascii" && r >= utf8.RuneSelf,
			charsetName == "latin1" && r > 0xff && !strings.ContainsRune("€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ", r),
			r > 0xffff && maxCharBytes(charsetName) < 4:
			return '?'
		}
		return r
	}, label)
}

func readsAsUTF8(bytes, charsetName string) bool {
	switch charsetName {
	case "utf8mb3", "utf8mb4", binaryCharset:
		return true
	case "ucs2", "utf16", "utf16le", "utf32", "swe7":
		return false
	}
	return isASCII(bytes)
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// convert applies CONVERT TO CHARACTER SET to a column that the statement does not declare anew.
// A text type grows so that it holds as many characters as before.
func (c *Column) convert(server Server, to charset) error {
	if c.Charset == "" || c.Charset == binaryCharset {
		return nil
	}
	// The server keeps the bytes of the labels, and reads them in the new character set.
	if c.Charset != to.name && slices.ContainsFunc(c.Labels, func(label string) bool {
		return !readsAsUTF8(label, c.Charset) || !readsAsUTF8(label, to.name)
	}) {
		return fmt.Errorf("the server garbled the labels of column %s as it converted them to %s", c.Name, to.name)
	}
	characters := 0
	if size := slices.Index(textTypes, c.Type); size >= 0 {
		characters = blobBytes[size] / max(1, maxCharBytes(c.Charset))
	}
	if c.Type == VarChar && !server.MariaDB && c.Length*maxCharBytes(to.name) > blobBytes[1] {
		// MySQL makes it a text type, and then takes its length for bytes.
		c.Type, c.Length, characters = Text, 0, c.Length/max(1, maxCharBytes(c.Charset))
	}
	return c.setCharset(server, to, characters)
}

func (c *Column) setCharset(server Server, cs charset, characters int) error {
	width := maxCharBytes(cs.name)
	switch {
	case cs.name == "":
		return fmt.Errorf("column %s takes the character set of a database that is not known", c.Name)
	case width == 0:
		return fmt.Errorf("column %s has the unknown character set %.64s", c.Name, cs.name)
	}
	c.Charset = cs.name
	if c.Debezium.JDBCType != jdbcOther {
		c.Debezium.Charset = cs.spelled
	}
	c.fit(server, characters, width)
	if cs.name != binaryCharset || c.Type == Enum || c.Type == Set {
		return nil
	}
	c.Charset = ""
	switch c.Type {
	case Char:
		c.Type = Binary
	case VarChar:
		c.Type = VarBinary
	default:
		c.Type = blobTypes[slices.Index(textTypes, c.Type)]
	}
	return nil
}

// fit picks the text or blob type for a number of characters. Outside strict mode, an overlong VARCHAR becomes one too.
func (c *Column) fit(server Server, characters, width int) {
	longest := 65535
	if server.MariaDB {
		longest = 65532
	}
	if (c.Type == VarChar || c.Type == VarBinary) && c.Length*width > longest {
		characters, c.Length = c.Length, 0
	}
	switch {
	case characters == 0:
	case c.Type.hasCharset():
		c.Type = textTypes[sizeFor(characters*width)]
	default:
		c.Type = blobTypes[sizeFor(characters)]
	}
}
