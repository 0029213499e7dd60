// Package debezium shows those failures and differences of the real Kafka Connect and
// Debezium in docs/compatibility.md that no recorded case does. No spoor runs here, and a
// test that fails means that the page is out of date. The tests are behind the build tag large.
package debezium
