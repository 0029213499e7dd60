// Package compat holds spoor to the behaviour of Kafka Connect with Debezium. Its
// tests run the cases in the folder cases; docs/testing.md says how to run and
// write them.
package compat
