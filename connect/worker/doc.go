// Package worker assembles a Kafka Connect worker from its properties and a
// list of plugins, and runs it.
//
// A worker joins its group before it writes anything. It then creates or
// checks Connect's three topics, reads them to their ends, and follows them.
// The group's leader runs every connector; the others stand by.
//
// The config topic is the one authority on what should run. The methods that
// change a connector only write to it, and the leader acts on what it reads
// back, exactly as it does after a restart. On any other worker they return a
// [NotLeaderError].
//
// The methods are those of Connect's REST API, and their results marshal to its
// replies. All are safe for concurrent use.
package worker
