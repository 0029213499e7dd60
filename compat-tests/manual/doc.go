// Package manual checks the README and the pages of docs: their links lead somewhere, the
// tests that they cite exist, and each difference from Debezium names what shows it.
package manual
