// Package sqlserver tests the SQL Server connector from outside: its hazards, its
// errors, and its promises of order and delivery. It runs on the stand-in of package
// tds, or where SPOOR_TEST_SQLSERVER is set, as far as it can on a real server.
package sqlserver
