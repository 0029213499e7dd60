// Package shaping holds rules, the ordered dialect, net changes, oversize rows and
// compacted topics to the same results on every database, and across crashes and
// failovers. Its tests are behind the build tag large; package examples has the quick ones.
package shaping
