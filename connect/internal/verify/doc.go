// Package verify compares the tables of a running task with their folded topics.
// docs/verify.md is the manual.
//
// A topic is compared with all the tables that go to it (subject.go), in rounds
// (comparison.go). Each round reads rows, waits until the stream has passed them, and
// reads the topic on to its end. Rows and records become entries of a few bytes for each
// column (cell.go), which are spread over buckets on disk by their key (spool.go). One
// bucket at a time is then folded and judged (fold.go, history.go).
//
// The first round takes every key, and a later one those that are still suspect. A key is
// equal if its row, as read in a round, is a state that the topic had during that round.
// It differs if it does so in two rounds running in which the topic has no record for it.
//
// The rows go through the connector's transforms, but not through its converters: the
// topic is read back by package readback.
package verify
