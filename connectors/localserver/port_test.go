package localserver

import (
	"net"
	"strconv"
	"testing"
)

func TestAPortIsFreeUntilAServerListensOnIt(t *testing.T) {
	port, claim, err := ClaimPort()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = claim.Close() }()
	server, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Close() }()
	if canBind(port) {
		t.Errorf("port %d counts as free, and has a server", port)
	}
}
