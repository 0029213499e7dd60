// Package mysqltypes is a black-box property test of the types of MySQL and
// MariaDB. Over generated tables and values, under every mode and on servers
// with hostile settings, a row gives the same values from a snapshot as from
// the log, and they are what the table holds.
//
// The judge is the server: for each column, SQL works out what a record must
// have. The seed is fixed, and -seed picks another.
package mysqltypes
