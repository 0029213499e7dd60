package harness

// OnPostgres reports whether the case runs on PostgreSQL. Two cases can run at the
// same time, in two labs, if just one of them does.
func (c *Case) OnPostgres() bool { return c.server.kind == postgres }
