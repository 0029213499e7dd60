// Package restapi serves Kafka Connect's REST API, /metrics and the web console for a worker.
// It reads requests, asks the worker, and writes its answers in Connect's shapes.
//
// This package is not for users, and may change in any release.
package restapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connect/worker"
)

const (
	// requestTimeout is Connect's.
	requestTimeout = 90 * time.Second
	// drainTimeout is what requests under way get when the server stops.
	drainTimeout = 2 * time.Second
)

// Build names the program in the reply to GET /.
type Build struct {
	Version, Commit string
}

// A Server is the REST API of one worker.
type Server struct {
	worker               *worker.Worker
	build                Build
	log                  *slog.Logger
	peers                *http.Client
	main, admin, scraped []listener
}

// Listen binds the worker's listeners. [Server.Serve] must follow, and releases
// them.
func Listen(w *worker.Worker, build Build) (*Server, error) {
	s := &Server{worker: w, build: build, log: w.Logger("spoor.rest")}
	s.peers = newPeerClient(w.HTTP())
	w.UseCourier(courier{s})
	var err error
	if s.main, err = listen("listeners", w.HTTP().Listeners); err != nil {
		return nil, err
	}
	if s.admin, err = listen("admin.listeners", w.HTTP().AdminListeners); err != nil {
		closeAll(s.main)
		return nil, err
	}
	if s.scraped, err = listen("metrics.listeners", w.HTTP().MetricsListeners); err != nil {
		closeAll(append(s.main, s.admin...))
		return nil, err
	}
	return s, nil
}

// newPeerClient reaches other workers directly, whatever proxy the environment names.
func newPeerClient(settings worker.HTTP) *http.Client {
	dialer := &net.Dialer{Timeout: 5 * time.Second}
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       dialer.DialContext,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, _, _ := net.SplitHostPort(address)
			config, err := settings.ClientTLS(host)
			if err != nil {
				return nil, err
			}
			return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
		},
	}}
}

type listener struct {
	net.Listener
	url string
}

func listen(setting string, wanted []worker.Listener) (listeners []listener, err error) {
	for _, w := range wanted {
		l, err := net.Listen("tcp", w.Address)
		if err != nil {
			closeAll(listeners)
			return nil, fmt.Errorf("serve the REST API: %w; name another address in %s", err, setting)
		}
		if w.TLS == nil {
			listeners = append(listeners, listener{l, "http://" + l.Addr().String()})
		} else {
			listeners = append(listeners, listener{tls.NewListener(l, w.TLS), "https://" + l.Addr().String()})
		}
	}
	return listeners, nil
}

func closeAll(listeners []listener) {
	for _, l := range listeners {
		l.Close()
	}
}

// Addr is where the first listener is bound.
func (s *Server) Addr() *net.TCPAddr { return s.main[0].Addr().(*net.TCPAddr) }

// URL is the root of the API at that listener.
func (s *Server) URL() string { return s.main[0].url }

// consoleURL is where a browser on this machine finds the console.
func (s *Server) consoleURL() string {
	if scheme, _, _ := strings.Cut(s.URL(), ":"); s.Addr().IP.IsUnspecified() {
		return fmt.Sprintf("%s://localhost:%d%s", scheme, s.Addr().Port, ConsolePath)
	}
	return s.URL() + ConsolePath
}

// origin is the scheme and the host by which a request came.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// Serve answers requests until ctx is done.
func (s *Server) Serve(ctx context.Context) error {
	api, admin := s.newRouter(), s.newRouter()
	s.route(api)
	if s.worker.HTTP().SeparateAdmin {
		s.routeAdmin(admin)
	} else {
		s.routeAdmin(api)
	}
	g, ctx := errgroup.WithContext(ctx)
	s.log.Info("Serving the console", "url", s.consoleURL())
	for _, l := range s.main {
		g.Go(func() error { return s.serve(ctx, l, api) })
	}
	for _, l := range s.admin {
		g.Go(func() error { return s.serve(ctx, l, admin) })
	}
	for _, l := range s.scraped {
		g.Go(func() error { return s.serve(ctx, l, s.metrics()) })
	}
	return g.Wait()
}

func (s *Server) serve(ctx context.Context, l listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTimeout + 10*time.Second,
		WriteTimeout: requestTimeout + 10*time.Second, IdleTimeout: time.Minute,
	}
	s.log.Info("Serving the REST API", "url", l.url)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the REST API: %w", err)
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(draining) != nil {
		server.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
