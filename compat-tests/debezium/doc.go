// Package debezium shows the failures of the real Kafka Connect and Debezium that
// docs/compatibility.md tells of. No spoor runs here, and a test that fails means that the
// page is out of date. The tests are behind the build tag large.
package debezium
