// Package replicator tests the replicator from the outside, between two real
// clusters and two stand-ins for schema registries.
package replicator
