//go:build !wasip1

package sdk

// describe has no worker to ask in a processor's own tests.
func describe(uint32) string { return "" }
