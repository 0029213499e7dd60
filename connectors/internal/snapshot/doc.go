// Package snapshot reads the initial snapshot of any database: side by side, and
// so that another run can go on where one was cut short.
//
// A table with a key is read in the key's order, in ranges that the readers cut off
// as they go (board.go). Only the server compares keys. The readers copy raw rows
// into chunks (reader.go), and the task's goroutine alone makes events of them
// (run.go). Every batch's offset says exactly which ranges remain after it
// (saved.go), so progress is stored in step with the records in both modes of
// delivery.
//
// Another run reads the remaining ranges as they are then. That is sound because the
// stream starts at the first run's position. A row that has not changed since lies
// in one range, and is the same whichever run reads it. Any other key, also one
// that a row has left or moved to, gets its last state from the stream.
package snapshot
