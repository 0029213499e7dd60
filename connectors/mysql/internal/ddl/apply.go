package ddl

// Apply moves the catalog past one logged statement, or the output of SHOW CREATE TABLE or SHOW CREATE DATABASE.
// The text must have been converted from the client's character set to UTF-8.
// It cannot fail: see Table.Unknown.
func (c *Catalog) Apply(s Session, text string) Result { return Result{} }

// Replay applies the DDL of a record in Debezium's history topic, which may hold several statements.
// Its SET and USE statements change s, which the caller keeps from one record to the next.
func (c *Catalog) Replay(s *Session, text string) []Change { return nil }

// ParseMode reads the value of @@sql_mode.
func ParseMode(names string) Mode { return 0 }

// CharsetOfCollation returns the character set of a collation's number, as in a query event, or "".
func (s Server) CharsetOfCollation(id int) string { return "" }
