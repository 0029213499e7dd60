package ddl

// CharsetOfCollation returns the character set of a collation's number, as in a query event, or "".
func (s Server) CharsetOfCollation(id int) string { return "" }
