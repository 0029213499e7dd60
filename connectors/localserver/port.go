package localserver

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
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
		if !canBind(port) {
			_ = claim.Close()
			continue
		}
		return port, claim, nil
	}
	return 0, nil, fmt.Errorf("no free port from %d to %d", first, first+count)
}

// canBind does not listen. A child that is forked meanwhile holds the socket until it
// runs its program, and a listening one would keep the caller's server out.
func canBind(port int) bool {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(fd) }()
	syscall.CloseOnExec(fd)
	return syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
