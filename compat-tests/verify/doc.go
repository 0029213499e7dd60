// Package verify holds spoor verify to docs/verify.md, on each database.
package verify
