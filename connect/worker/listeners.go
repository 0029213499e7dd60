package worker

import (
	"crypto/tls"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

var (
	rest = settings.Group("REST API")

	listeners = connect.Declare(rest, "listeners", connect.List, parseListeners).Default("http://:8083").Check(someListener).
			Doc("Where the REST API listens, as `http://host:port` or `https://host:port` with commas between. An empty host is every interface.")
	adminListeners = connect.Declare(rest, "admin.listeners", connect.List, parseListeners).
			Doc("Where `/admin` is served instead. If it is set and empty, `/admin` is off.")
	metricsListeners = connect.Declare(rest, "metrics.listeners", connect.List, parseListeners).
				Doc("Further listeners, which serve only the metrics, at any path and with no login, as Java's JMX exporter does.")
	advertisedHost = rest.String("rest.advertised.host.name").
			Doc("The host at which other workers reach this one. By default, that of the advertised listener, or else the machine's address.")
	advertisedPort = rest.Int("rest.advertised.port", connect.Int, 1, math.MaxUint16).
			Doc("The port at which other workers reach this one. By default, that of the advertised listener.")
	advertisedListener = rest.Enum("rest.advertised.listener", "http", "https").
				Doc("The protocol in which other workers reach this one, at its first listener of that kind. By default `http`, unless all listeners are HTTPS.")
	_ = rest.Password("listeners.https.<setting>").
		Doc("An `ssl.*` setting of the HTTPS listeners, and of calls to other workers. If there is none, the plain `ssl.*` settings count.")
	_          = rest.Password("admin.listeners.https.<setting>").Doc("The same for `admin.listeners`.")
	extensions = rest.List("rest.extension.classes").Default("").Check(onlyBasicAuth).
			Doc("`" + basicAuthClass + "` asks each request for a user and a password. No other class is taken.")
	allowOrigins = rest.List("access.control.allow.origin").Default("").
			Doc("The origins whose pages may call the API from a browser, or `*`. With no HTTPS and no login, also a further name under which the console may change things.")
	allowMethods = rest.List("access.control.allow.methods").Default("").
			Doc("The methods that they may use. By default, GET, POST and HEAD.")
	responseHeaders = connect.Declare(rest, "response.http.headers.config", connect.String, parseHeaderRules).Default("").
			Doc("Headers for every reply, as `add Name: value` or `set Name: value` with commas between. Quote a rule that has a comma.")
)

func init() {
	rest.NoEffect("rest.host.name", connect.String, "", "Only `listeners` chooses the address.")
	rest.NoEffect("rest.port", connect.Int, "", "Only `listeners` chooses the address.")
}

// HTTP says how a worker's REST API is to be served.
type HTTP struct {
	// Listeners begin with the one that other workers are told of.
	Listeners, AdminListeners, MetricsListeners []Listener
	// SeparateAdmin keeps /admin off Listeners.
	SeparateAdmin bool
	// AllowOrigins is empty if CORS is off.
	AllowOrigins, AllowMethods []string
	// Names are those of the worker's host that it knows of, in lower case.
	Names []string
	// Headers go with every reply.
	Headers http.Header
	// Admits checks a login. It is nil if none is needed.
	Admits func(user, password string) bool
	// ClientTLS secures a call to another worker.
	ClientTLS func(host string) (*tls.Config, error)
}

// A Listener is one address of the REST API.
type Listener struct {
	// Address is for [net.Listen].
	Address string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
}

// HTTP returns the settings of the REST API.
func (w *Worker) HTTP() HTTP { return w.http }

// newHTTP reads the stores and the users.
func newHTTP(cfg connect.Config) (h HTTP, err error) {
	h = HTTP{
		SeparateAdmin: adminListeners.IsSet(cfg), AllowOrigins: allowOrigins.Get(cfg), AllowMethods: allowMethods.Get(cfg),
		Headers: responseHeaders.Get(cfg), ClientTLS: clientTLS(cfg), Names: hostNames(cfg),
	}
	if h.Listeners, err = secure(cfg, listeners); err != nil {
		return h, err
	}
	first := advertisedIndex(cfg)
	h.Listeners[0], h.Listeners[first] = h.Listeners[first], h.Listeners[0]
	if h.AdminListeners, err = secure(cfg, adminListeners); err != nil {
		return h, err
	}
	if !slices.ContainsFunc(slices.Concat(h.Listeners, h.AdminListeners), func(l Listener) bool { return l.TLS != nil }) {
		for _, key := range []string{"ssl.client.auth", "listeners.https.ssl.client.auth", "admin.listeners.https.ssl.client.auth"} {
			if strings.EqualFold(strings.TrimSpace(cfg.Raw()[key]), "required") {
				return h, fmt.Errorf("%s asks for client certificates, and no listener is HTTPS, so the API would be open; use https:// in listeners, or remove it", key)
			}
		}
	}
	if h.MetricsListeners, err = secure(cfg, metricsListeners); err != nil {
		return h, err
	}
	if len(extensions.Get(cfg)) > 0 {
		if h.Admits, err = readUsers(); err != nil {
			return h, fmt.Errorf("%s asks for basic auth, which cannot be honoured: %w", extensions.Name(), err)
		}
	}
	return h, nil
}

func hostNames(cfg connect.Config) []string {
	machine, _ := os.Hostname() // there are other ways to reach it
	names := []string{strings.ToLower(machine), strings.ToLower(advertisedHost.Get(cfg))}
	for _, e := range slices.Concat(listeners.Get(cfg), adminListeners.Get(cfg)) {
		host, _, _ := net.SplitHostPort(e.address) // it has been parsed
		names = append(names, strings.ToLower(host))
	}
	return names
}

type endpoint struct{ scheme, address string }

func parseListeners(text string) (endpoints []endpoint, err error) {
	for listener := range strings.SplitSeq(text, ",") {
		if listener = strings.TrimSpace(listener); listener == "" {
			continue
		}
		scheme, address, _ := strings.Cut(strings.TrimSuffix(listener, "/"), "://")
		scheme = strings.ToLower(scheme)
		_, port, err := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || scheme != "http" && scheme != "https" {
			return nil, fmt.Errorf("%q is not a listener such as http://localhost:8083", listener)
		}
		endpoints = append(endpoints, endpoint{scheme, address})
	}
	return endpoints, nil
}

func someListener(endpoints []endpoint) error {
	if len(endpoints) == 0 {
		return errors.New("it needs a listener, such as http://localhost:8083")
	}
	return nil
}

func parseHeaderRules(text string) (http.Header, error) {
	headers := http.Header{}
	if text == "" {
		return headers, nil
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	rules, err := reader.Read()
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		head, value, ok := strings.Cut(rule, ":")
		switch words := strings.Fields(head); {
		case ok && len(words) == 2 && strings.EqualFold(words[0], "add"):
			headers.Add(words[1], strings.TrimSpace(value))
		case ok && len(words) == 2 && strings.EqualFold(words[0], "set"):
			headers.Set(words[1], strings.TrimSpace(value))
		default:
			return nil, fmt.Errorf(`%q is not a rule such as "add Name: value" or "set Name: value"`, rule)
		}
	}
	return headers, nil
}
