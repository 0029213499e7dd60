// Package snapshot holds parallel and interrupted snapshots to docs/snapshots.md.
package snapshot
