// Package mysqlhazards tests, from the outside, the ways in which change data
// capture from MySQL and MariaDB is known to lose rows, invent them, or harm the
// database. Hazards M4 to M10 concern values, and are in package mysqltypes.
//
// The build tag "large" adds the tests of huge transactions.
package mysqlhazards
