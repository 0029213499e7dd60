// Package faults is the fault checker. It runs the spoor binary between a real
// database and three real brokers, breaks all three and the links between them at
// chosen steps of the delivery, and audits what the topics and the consistent
// consumer made of a bank's transactions. docs/fault-checker.md has the method.
package faults
