package demo

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/spoorcdc/spoor/connect/registry"
)

// An embeddedRegistry keeps schemas in memory, and checks no compatibility.
type embeddedRegistry struct {
	url     string
	decoder *registry.Decoder
	close   func()
}

func startRegistry() (*embeddedRegistry, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a schema registry: %w", err)
	}
	r := &embeddedRegistry{url: "http://" + l.Addr().String()}
	if r.decoder, err = registry.NewDecoder(map[string]string{"schema.registry.url": r.url}); err != nil {
		l.Close()
		return nil, err
	}
	server := &http.Server{Handler: srfake.NewRegistry().Handler(), ReadHeaderTimeout: 10 * time.Second}
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	r.close = func() {
		server.Close()
		<-served
	}
	return r, nil
}
