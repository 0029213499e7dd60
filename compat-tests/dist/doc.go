// Package dist tests spoor as it is shipped: its archives, an install from a clone,
// and the files under docker/. Its tests need the build tag large.
package dist
