// Package worker assembles a Kafka Connect worker from its properties and a
// list of plugins, and runs it.
//
// A worker joins its group before it writes anything. It then creates or
// checks Connect's three topics, reads them to their ends, and follows them.
// The group spreads connectors and tasks over its workers.
//
// The config topic is the one authority on what should run. The methods that
// change a connector only write to it, and the owners act on what they read
// back, exactly as they do after a restart. Only the leader writes; on any other
// worker those methods return an [ElsewhereError].
//
// The methods are those of Connect's REST API, and their results marshal to its
// replies. All are safe for concurrent use.
//
// This package is not for users, and may change in any release.
package worker
