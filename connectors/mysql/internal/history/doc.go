// Package history keeps the definitions of tables by their position in the log,
// so that a task that starts again has those that held at its offset.
//
// They are kept in two places. A [Book] writes each version of each definition
// to the trail's state topic. A [Topic] is Debezium's schema history.
package history
