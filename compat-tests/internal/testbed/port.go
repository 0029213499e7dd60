package testbed

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// FreePort returns a loopback TCP port that stays the test's own until it ends,
// also while the server on it is down.
//
// The port is below the range from which the kernel numbers outgoing
// connections, and other test processes keep off it because the UDP port of the
// same number is held.
func FreePort(t T) int {
	t.Helper()
	const first, count = 20000, 12000
	for range 1000 {
		port := first + rand.IntN(count)
		claim, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		trial, err := net.Listen("tcp", loopback(port))
		if err != nil {
			_ = claim.Close()
			continue
		}
		_ = trial.Close()
		t.Cleanup(func() { _ = claim.Close() })
		return port
	}
	t.Fatalf("no free port from %d to %d", first, first+count)
	return 0
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
