package ddl

import "strings"

const binaryCharset = "binary"

// A charset pairs the server's name for a character set with the spelling in the DDL, which Debezium reports.
type charset struct{ name, spelled string }

func charsetNamed(spelled string) charset {
	name := strings.ToLower(spelled)
	if name == "utf8" {
		name = "utf8mb3"
	}
	return charset{name, spelled}
}

// charsetOfCollation returns nothing for a collation that fits several sets, as MariaDB's uca1400_ai_ci does.
func charsetOfCollation(collation string) charset {
	prefix, _, _ := strings.Cut(collation, "_")
	if cs := charsetNamed(prefix); maxCharBytes(cs.name) > 0 {
		return cs
	}
	return charset{}
}

// maxCharBytes returns 0 for a name that is no character set.
func maxCharBytes(name string) int {
	switch name {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return 4
	case "utf8mb3", "ujis", "eucjpms":
		return 3
	case "big5", "cp932", "euckr", "gb2312", "gbk", "sjis", "ucs2":
		return 2
	case "armscii8", "ascii", binaryCharset, "cp1250", "cp1251", "cp1256", "cp1257", "cp850", "cp852", "cp866",
		"dec8", "geostd8", "greek", "hebrew", "hp8", "keybcs2", "koi8r", "koi8u", "latin1", "latin2", "latin5",
		"latin7", "macce", "macroman", "swe7", "tis620":
		return 1
	}
	return 0
}

func (p *parser) acceptCharsetKeyword() bool {
	return p.accept("CHARSET") || p.accept("CHARACTER", "SET") || p.accept("CHAR", "SET")
}

// charsetOption reads CHARACTER SET or COLLATE, of a table or a database, into cs. The name "default" is kept.
func (p *parser) charsetOption(cs *charset) bool {
	switch {
	case p.acceptCharsetKeyword():
		p.accept("=")
		*cs = charsetNamed(p.name())
	case p.accept("COLLATE"):
		p.accept("=")
		if implied := charsetOfCollation(p.name()); implied.name != "" && implied.name != cs.name {
			*cs = implied
		}
	default:
		return false
	}
	return true
}

// or resolves an absent character set to inherited, and CHARACTER SET DEFAULT to parent.
func (cs charset) or(inherited, parent charset) charset {
	switch cs.name {
	case "":
		return inherited
	case "default":
		return parent
	}
	return cs
}
