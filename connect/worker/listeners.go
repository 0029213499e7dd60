package worker

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

const whyNoHTTPS = "the REST API is served over plain HTTP only; use http://, behind a proxy that ends TLS"

var (
	rest = settings.Group("REST API")

	listeners = connect.Declare(rest, "listeners", connect.List, parseListeners).Default("http://:8083").Check(someListener).
			Doc("Where the REST API listens, as `http://host:port` with commas between. An empty host is every interface.")
	adminListeners = connect.Declare(rest, "admin.listeners", connect.List, parseListeners).
			Doc("Where `/admin` is served instead. If it is set and empty, `/admin` is off.")
	advertisedHost = rest.String("rest.advertised.host.name").
			Doc("The host at which other workers reach this one. By default, that of the first listener, or else the machine's address.")
	advertisedPort = rest.Int("rest.advertised.port", connect.Int, 1, math.MaxUint16).
			Doc("The port at which other workers reach this one. By default, that of the first listener.")
	_ = rest.Enum("rest.advertised.listener", "http").RefuseValue("https", whyNoHTTPS).
		Doc("The protocol in which other workers reach this one.")
	allowOrigins = rest.List("access.control.allow.origin").Default("").
			Doc("The origins whose pages may call the API from a browser, or `*`.")
	allowMethods = rest.List("access.control.allow.methods").Default("").
			Doc("The methods that they may use. By default, GET, POST and HEAD.")
	responseHeaders = connect.Declare(rest, "response.http.headers.config", connect.String, parseHeaderRules).Default("").
			Doc("Headers for every reply, as `add Name: value` or `set Name: value` with commas between. Quote a rule that has a comma.")
)

func init() {
	const whyPlain = "It has no effect without an HTTPS listener."
	rest.Refuse("rest.extension.classes", connect.List, "",
		"Extensions are Java classes, and ignoring one could leave the API unprotected; put a proxy that authenticates in front of it.")
	rest.NoEffect("listeners.https.<setting>", connect.Password, "", whyPlain)
	rest.NoEffect("admin.listeners.https.<setting>", connect.Password, "", whyPlain)
	rest.NoEffect("rest.host.name", connect.String, "", "Connect has ignored it since Kafka 3.0; use listeners.")
	rest.NoEffect("rest.port", connect.Int, "", "Connect has ignored it since Kafka 3.0; use listeners.")
}

// HTTP says how a worker's REST API is to be served.
type HTTP struct {
	// Listeners and AdminListeners are addresses for [net.Listen].
	Listeners, AdminListeners []string
	// SeparateAdmin keeps /admin off Listeners.
	SeparateAdmin bool
	// AllowOrigins is empty if CORS is off.
	AllowOrigins, AllowMethods []string
	// Headers go with every reply.
	Headers http.Header
}

// HTTP returns the settings of the REST API.
func (w *Worker) HTTP() HTTP {
	return HTTP{
		Listeners: listeners.Get(w.cfg), AdminListeners: adminListeners.Get(w.cfg), SeparateAdmin: adminListeners.IsSet(w.cfg),
		AllowOrigins: allowOrigins.Get(w.cfg), AllowMethods: allowMethods.Get(w.cfg), Headers: responseHeaders.Get(w.cfg),
	}
}

func parseListeners(text string) (addresses []string, err error) {
	for listener := range strings.SplitSeq(text, ",") {
		if listener = strings.TrimSpace(listener); listener == "" {
			continue
		}
		scheme, address, _ := strings.Cut(strings.TrimSuffix(listener, "/"), "://")
		if strings.EqualFold(scheme, "https") {
			return nil, errors.New(whyNoHTTPS)
		}
		_, port, err := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || !strings.EqualFold(scheme, "http") {
			return nil, fmt.Errorf("%q is not a listener such as http://localhost:8083", listener)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func someListener(addresses []string) error {
	if len(addresses) == 0 {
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

// workerID is the host and port at which other workers reach this one.
func workerID(cfg connect.Config, boundPort int) string {
	host := advertisedHost.Get(cfg)
	if host == "" {
		host, _, _ = net.SplitHostPort(listeners.Get(cfg)[0])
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
