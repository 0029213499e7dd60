// Package restproxy tests output through a REST proxy, on the real binary,
// PostgreSQL and Kafka. The proxy is a stand-in.
package restproxy
