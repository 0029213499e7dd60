package pattern

type flags struct{ fold, dotAll, multiline, unixLines bool }

// literal returns what the characters in s match under the flags.
func (f flags) literal(s set) set {
	if f.fold {
		return s.folded()
	}
	return s
}

func (f flags) terminators() set {
	if f.unixLines {
		return between('\n', '\n')
	}
	return terminators
}

// notInCRLF keeps an anchor from matching between the halves of a line break.
func (f flags) notInCRLF() string {
	if f.unixLines {
		return ""
	}
	return `(?!(?<=\r)\n)`
}

func (f flags) lineStart() string {
	return `(?:\A|(?<=` + f.terminators().String() + `))(?!\z)` + f.notInCRLF()
}

func (f flags) lineEnd() string {
	return `(?=\z|` + f.terminators().String() + `)` + f.notInCRLF()
}

func (f flags) lastLineEnd() string {
	if f.unixLines {
		return `(?=\n?\z)`
	}
	return `(?=(?:\r\n|` + terminators.String() + `)?\z)` + f.notInCRLF()
}
