// Package reloads holds spoor to docs/reloading.md.
package reloads
