// Package trail reads a source's changes from Kafka as the database committed
// them: whole transactions, in commit order, each once, across topics and
// partitions.
//
// Beside its records, spoor writes a trail: a topic that lists each transaction
// and says where its records landed. A [Consumer] follows the trail and fetches
// what it points to. It works under both at-least-once and exactly-once
// delivery, joins no consumer group and stores nothing. To resume, save each
// transaction's [Bookmark] together with its effects, and pass the last one to
// [Open].
//
//	consumer, err := trail.Open(ctx, trail.Config{Source: "shop", Client: opts, From: saved, FromBeginning: true})
//	...
//	for {
//		tx, err := consumer.Next(ctx)
//		...
//		for change, err := range tx.Changes(ctx) {
//			... // apply change.Records
//		}
//		... // commit, together with tx.Bookmark
//	}
//
// A consumer never skips in silence. What Kafka no longer has is an [ErrGap] or
// an [ErrRemoved].
package trail
