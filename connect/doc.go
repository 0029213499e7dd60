// Package connect declares what a spoor worker needs of its plugins, and how a
// plugin declares its settings.
//
// A [Connector] makes tasks. A [Task] reads its source into batches of records
// and sends them to its [Output]. The worker runs each record through the
// configured [Transform] steps and [Converter] encoders, produces it, and
// stores the batch's offsets once Kafka has all that came before them. Only
// then does the task hear of it, and may let the source forget.
//
// Transforms and converters work in two phases: they plan once for each shape
// or schema, and the function that they return runs for each record.
package connect
