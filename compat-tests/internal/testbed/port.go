package testbed

import (
	"strconv"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// FreePort returns a loopback TCP port that stays the test's own until it ends,
// also while the server on it is down.
func FreePort(t T) int {
	t.Helper()
	port, claim, err := localserver.ClaimPort()
	must(t, err, "find a port")
	t.Cleanup(func() { _ = claim.Close() })
	return port
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
