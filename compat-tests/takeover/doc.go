// Package takeover moves running connectors between spoor and the real Kafka
// Connect with Debezium, in place and both ways. Its tests are behind the build
// tag large. docs/moving.md gives the steps that they follow.
package takeover
