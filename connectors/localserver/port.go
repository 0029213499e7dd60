package localserver

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// ClaimPort returns a loopback TCP port that stays the caller's own until it
// closes the claim, also while the server on it is down.
//
// The port is below the range from which the kernel numbers outgoing
// connections, and other callers keep off it because the UDP port of the same
// number is held.
func ClaimPort() (port int, claim io.Closer, err error) {
	const first, count = 20000, 12000
	for range 1000 {
		port := first + rand.IntN(count)
		address := "127.0.0.1:" + strconv.Itoa(port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		trial, err := net.Listen("tcp", address)
		if err != nil {
			_ = claim.Close()
			continue
		}
		_ = trial.Close()
		return port, claim, nil
	}
	return 0, nil, fmt.Errorf("no free port from %d to %d", first, first+count)
}
