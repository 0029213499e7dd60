package kafka

import (
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/kafka/internal/login"
)

// Reasons that several settings share.
const (
	whyJavaClass    = "It names a Java class, which spoor cannot load; remove it."
	whyJavaMetrics  = "It tunes the Java client's metrics. spoor serves its own on /metrics."
	whyJavaInternal = "It tunes a part of the Java client that spoor's client lacks."
)

// Common declares the connection settings that all roles share, and that a
// worker has at the top level of its properties.
var Common = declareCommon()

var (
	// BootstrapServers is bootstrap.servers, as host:port pairs.
	BootstrapServers = connect.Declare(Common, "bootstrap.servers", connect.List, parseServers).
				Doc("The brokers to ask for the rest of the cluster, as `host:port` with commas between.")
	clientID = Common.String("client.id").Check(atMostBytes(256)).
			Doc("The name that the client gives the brokers, for their logs and quotas.")
	requestTimeout = Common.Millis("request.timeout.ms", connect.Int, 0).Default("30000").
			Doc("How long to wait for a broker's answer, beyond the time that the request itself allows.")
	dialTimeout = Common.Millis("socket.connection.setup.timeout.ms", connect.Long, math.MinInt64).Default("10000").
			Doc("How long to wait for a connection to a broker.")
	maxIdle = Common.Millis("connections.max.idle.ms", connect.Long, math.MinInt64).Default("540000").
		Doc("When to close an unused connection. The longest is 15 minutes.")
	metadataMaxAge = Common.Millis("metadata.max.age.ms", connect.Long, 0).Default("300000").
			Doc("How often to look for new brokers and partitions. The longest is an hour.")
	retryBackoff = Common.Millis("retry.backoff.ms", connect.Long, 0).Default("100").
			Doc("The pause before a failed request is sent again. It doubles with each failure.")
	retryBackoffMax = Common.Millis("retry.backoff.max.ms", connect.Long, 0).Default("1000").
			Doc("The longest pause before a failed request is sent again.")
	securityProtocol = Common.Enum("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL").Default("PLAINTEXT").
				Doc("How connections to the brokers are secured.")
)

func declareCommon() *connect.Settings {
	s := new(connect.Settings).Group("Kafka connection")
	s.NoEffect("client.dns.lookup", connect.String, "use_all_dns_ips", "Every address of a broker's name is tried.")
	s.NoEffect("bootstrap.resolve.timeout.ms", connect.Long, "0", "Names are resolved at each attempt to connect.")
	s.NoEffect("reconnect.backoff.ms", connect.Long, "50", "retry.backoff.ms covers connections too.")
	s.NoEffect("reconnect.backoff.max.ms", connect.Long, "1000", "retry.backoff.max.ms covers connections too.")
	s.NoEffect("socket.connection.setup.timeout.max.ms", connect.Long, "30000", "The time allowed for connecting does not grow.")
	s.NoEffect("send.buffer.bytes", connect.Int, "131072", "The operating system sizes the socket's buffers.")
	s.NoEffect("receive.buffer.bytes", connect.Int, "32768", "The operating system sizes the socket's buffers.")
	s.NoEffect("metadata.recovery.strategy", connect.String, "rebootstrap", "The bootstrap servers always stay in use.")
	s.NoEffect("metadata.recovery.rebootstrap.trigger.ms", connect.Long, "300000", "The bootstrap servers always stay in use.")
	s.NoEffect("metadata.cluster.check.enable", connect.Boolean, "true", whyJavaInternal)
	s.NoEffect("metric.reporters", connect.List, "", whyJavaMetrics)
	s.NoEffect("metrics.num.samples", connect.Int, "2", whyJavaMetrics)
	s.NoEffect("metrics.recording.level", connect.String, "INFO", whyJavaMetrics)
	s.NoEffect("metrics.sample.window.ms", connect.Long, "30000", whyJavaMetrics)
	s.NoEffect("auto.include.jmx.reporter", connect.Boolean, "true", whyJavaMetrics)
	return s.Include(javatls.Settings).Include(login.Settings)
}

// clientSettings returns all the settings of a role, given those of its own.
func clientSettings(own *connect.Settings) *connect.Settings {
	s := new(connect.Settings).Include(Common).Include(own)
	s.NoEffect("enable.metrics.push", connect.Boolean, "", whyJavaMetrics)
	s.Refuse("config.providers", connect.List, "", "The worker resolves every placeholder before a client sees it. Declare providers at the top level of its properties.")
	return s
}

var adminOnly = func() *connect.Settings {
	s := new(connect.Settings).Group("Kafka admin client")
	s.Refuse("bootstrap.controllers", connect.List, "", "Controllers serve neither records nor topics. Name brokers in bootstrap.servers instead.")
	s.NoEffect("default.api.timeout.ms", connect.Int, "60000", "The worker sets a deadline for each operation.")
	s.NoEffect("retries", connect.Int, "2147483647", "The worker sets a deadline for each operation.")
	return s
}()

// The whole sets are put together in init, which runs after every declaration.
var producerSettings, consumerSettings, adminSettings *connect.Settings

func init() {
	producerSettings = clientSettings(producerOnly)
	consumerSettings = clientSettings(consumerOnly)
	adminSettings = clientSettings(adminOnly)
}

// parseServers drops a listener's name, as in PLAINTEXT://host:9092, like Java.
func parseServers(text string) ([]string, error) {
	var servers []string
	for server := range strings.SplitSeq(text, ",") {
		if _, address, ok := strings.Cut(server, "://"); ok {
			server = address
		}
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		host, port, err := net.SplitHostPort(server)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
			return nil, fmt.Errorf("%q is not a host and a port, such as kafka:9092", server)
		}
		servers = append(servers, server)
	}
	if servers == nil && text != "" {
		return nil, errors.New("it names no broker")
	}
	return servers, nil
}

func atMostBytes(n int) func(string) error {
	return func(text string) error {
		if len(text) > n {
			return fmt.Errorf("it must be at most %d bytes long", n)
		}
		return nil
	}
}
