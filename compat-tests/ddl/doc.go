// Package ddl holds DDL events to docs/ddl-events.md, and validation to docs/validating.md.
package ddl
