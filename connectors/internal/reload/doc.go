// Package reload publishes tables again while their changes go on streaming. It
// serves Debezium's signals and [tabular.Tables], and writes nothing to the database.
//
// A loader reads a table in chunks, on a connection of its own (loader.go):
//
//  1. It opens a window, which from then on keeps the latest version of each row
//     that the stream changes (window.go).
//  2. It reads. A [Reader] shows at least what the stream has published, so every
//     change is in the read, in the window, or in both.
//  3. It takes a mark: a place in the log behind all that the read has shown.
//  4. Once the stream has passed the mark, the stream's goroutine publishes the
//     rows between two transactions, each as the window has it if it does.
//
// So a row is published exactly as it is at that place in the stream. What is left to
// do is part of the offset (queue.go), and is stored in step with the rows.
package reload
