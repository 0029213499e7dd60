//go:build large

package charset

func init() { stride = 1 }
