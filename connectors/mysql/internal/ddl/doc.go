// Package ddl follows table definitions through the statements that MySQL and MariaDB log.
//
// A binlog names no columns, so a row can only be read with the definition that held when it was written.
// A [Catalog] holds those definitions, and [Catalog.Apply] moves it past one statement. The package does no I/O.
//
// The parser is our own. It reads what shapes a table and steps over the rest: expressions, partitions and the
// bodies of routines are only balanced tokens to it, so new syntax there cannot stop it. The TiDB parser rejects
// valid DDL (spatial and invisible columns, most character sets, much of MariaDB), so it would need this parser
// beside it as a second path, and it adds 12 MB to the binary. The server has accepted every statement that we
// see, so nothing is validated for its own sake. A clause that is not understood, or that does not fit the
// definition we hold, makes that one table unknown: it is never guessed at, and it never stops the caller.
package ddl
