// Package restapi serves Kafka Connect's REST API, and /metrics, for a worker.
// It reads requests, asks the worker, and writes its answers in Connect's shapes.
package restapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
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
	worker      *worker.Worker
	build       Build
	log         *slog.Logger
	toLeader    *http.Client
	main, admin []net.Listener
}

// Listen binds the worker's listeners. [Server.Serve] must follow, and releases
// them.
func Listen(w *worker.Worker, build Build) (*Server, error) {
	s := &Server{worker: w, build: build, log: w.Logger("spoor.rest")}
	// Workers reach each other directly, whatever proxy the environment names.
	s.toLeader = &http.Client{Transport: &http.Transport{
		DialContext:       (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		DisableKeepAlives: true,
	}}
	w.UseCourier(courier{s})
	var err error
	if s.main, err = listen("listeners", w.HTTP().Listeners); err != nil {
		return nil, err
	}
	if s.admin, err = listen("admin.listeners", w.HTTP().AdminListeners); err != nil {
		closeAll(s.main)
		return nil, err
	}
	return s, nil
}

func listen(setting string, addresses []string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		l, err := net.Listen("tcp", address)
		if err != nil {
			closeAll(listeners)
			return nil, fmt.Errorf("serve the REST API: %w; name another address in %s", err, setting)
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}

// Addr is where the first listener is bound.
func (s *Server) Addr() *net.TCPAddr { return s.main[0].Addr().(*net.TCPAddr) }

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
	for _, l := range s.main {
		g.Go(func() error { return s.serve(ctx, l, api) })
	}
	for _, l := range s.admin {
		g.Go(func() error { return s.serve(ctx, l, admin) })
	}
	return g.Wait()
}

func (s *Server) serve(ctx context.Context, l net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTimeout + 10*time.Second,
		WriteTimeout: requestTimeout + 10*time.Second, IdleTimeout: time.Minute,
	}
	s.log.Info("Serving the REST API", "url", "http://"+l.Addr().String())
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
