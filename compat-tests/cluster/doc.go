// Package cluster holds several spoor workers, as processes on a real broker and
// PostgreSQL, to what docs/cluster.md promises. The tests that outwait a session
// or build another binary are behind the build tag large.
package cluster
