// Package processors tests processors from outside: the real binary, between a
// database and a broker.
package processors
