package worker

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

func advertisedScheme(cfg connect.Config) string {
	if advertisedListener.IsSet(cfg) {
		return advertisedListener.Get(cfg)
	}
	if slices.ContainsFunc(listeners.Get(cfg), func(e endpoint) bool { return e.scheme == "http" }) {
		return "http"
	}
	return "https"
}

// advertisedIndex is 0 if no listener has the scheme, as behind a proxy that ends TLS.
func advertisedIndex(cfg connect.Config) int {
	return max(0, slices.IndexFunc(listeners.Get(cfg), func(e endpoint) bool { return e.scheme == advertisedScheme(cfg) }))
}

// workerID is the host and port at which other workers reach this one.
func workerID(cfg connect.Config, boundPort int) string {
	host := advertisedHost.Get(cfg)
	if host == "" {
		host, _, _ = net.SplitHostPort(listeners.Get(cfg)[advertisedIndex(cfg)].address)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = machineAddress()
	}
	if advertisedPort.IsSet(cfg) {
		boundPort = int(advertisedPort.Get(cfg))
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(boundPort))
}

// machineAddress prefers an address to the name, which in a container is
// seldom known to others.
func machineAddress() string {
	name, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	addresses, _ := net.LookupIP(name)
	for _, ip := range addresses {
		if ip.To4() != nil {
			return ip.String()
		}
	}
	return name
}
