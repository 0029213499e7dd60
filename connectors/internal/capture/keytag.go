package capture

// KeyTag is the text that follows the columns in each of its keys, or "".
func (t *Table) KeyTag() string { return t.keyTag.Text() }
