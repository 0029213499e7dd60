// Package hazards tests, from the outside, the ways in which change data capture
// from PostgreSQL is known to lose rows, repeat them, or harm the database. Tests
// whose names start with P concern the database, and those with K concern Kafka.
//
// The build tag "large" adds the tests that take minutes.
package hazards
