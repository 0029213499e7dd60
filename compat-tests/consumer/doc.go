// Package consumer tests the consistent consumer and spoor tail from the outside:
// on the spoor binary, PostgreSQL and Kafka, in both delivery modes.
package consumer
