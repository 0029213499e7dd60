// Package delivery holds the directed tests of spoor's two delivery modes and of
// its trail, on the real binary, PostgreSQL and Kafka. docs/guarantees.md says
// which test shows which promise.
package delivery
