// Package types is a black-box property test of PostgreSQL's types. Over
// generated tables, keys and values, under every mode and under hostile database
// settings, a row gives the same record from a snapshot as from the log, and
// that record holds what the table does.
//
// The judge is PostgreSQL: SQL compares each value of a record with the column,
// mostly through its binary form, which spoor never reads. The seed is
// fixed, and -seed picks another.
package types
