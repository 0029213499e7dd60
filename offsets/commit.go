package offsets

// A Commit is a transaction's place in its source's log, as a number of 80 bits
// that grows from each transaction to the next.
type Commit struct {
	High uint16
	Low  uint64
}

// String gives 0x and 20 hexadecimal digits, which compare as text.
func (c Commit) String() string { return string(c.Append(nil)) }

// Append appends [Commit.String].
func (c Commit) Append(b []byte) []byte {
	const digits = "0123456789ABCDEF"
	b = append(b, "0x"...)
	for shift := 12; shift >= 0; shift -= 4 {
		b = append(b, digits[c.High>>shift&0xf])
	}
	for shift := 60; shift >= 0; shift -= 4 {
		b = append(b, digits[c.Low>>shift&0xf])
	}
	return b
}
