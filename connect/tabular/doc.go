// Package tabular declares what the worker can ask of a connector whose source has
// tables: a [Survey] for validation, [Tables] to verify and reload, the progress of a
// [Snapshot], and a [Chronicle] of DDL.
//
// This package is not for users, and may change in any release.
package tabular
