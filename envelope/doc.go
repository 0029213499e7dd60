// Package envelope is spoor's data model: Kafka Connect's schemas, the values
// that they describe, and the records that carry both.
//
// Everything that is the same for many rows lives in a [Shape]: the topic and
// the interned [Schema] of the key, of the value and of each header. What
// differs from row to row lives in [Value] slots, whose bytes belong to the
// [Arena] of the row's batch. A decoder, a transform or a converter looks at a
// shape once, compiles it into a function, and runs that function for each
// [Record]; so the work per row needs no map, reflection or allocation.
//
// The package knows neither Kafka nor any database.
package envelope
