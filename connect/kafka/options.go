// Package kafka turns the properties of Kafka's Java clients into options for
// franz-go, so that a worker's file and a connector's overrides keep their
// meaning. It opens no connection.
//
// This package is not for users, and may change in any release.
package kafka

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

// A Role is one of Java's three kinds of client.
type Role uint8

// The roles.
const (
	Producer Role = iota
	Consumer
	Admin
)

// Settings declares all that the Java client of this role reads.
func (r Role) Settings() *connect.Settings {
	switch r {
	case Producer:
		return producerSettings
	case Consumer:
		return consumerSettings
	default:
		return adminSettings
	}
}

// Check finds what is wrong with single properties. It is for a part of them,
// which need not be complete.
func Check(role Role, props map[string]string) []connect.Problem {
	_, problems := role.Settings().Parse(props)
	return append(problems, connect.UnknownKeys(props, "", role.Settings())...)
}

// Options returns the options of a client, given its properties without any
// prefix such as "producer.override.". They are nil if a problem is more than a
// warning. A caller may append options of its own, which then prevail. The
// stores and keytabs that the properties name are read now, and again after a
// connection has been refused.
func Options(role Role, props map[string]string) ([]kgo.Opt, []connect.Problem) {
	return Watch{}.Options(role, props)
}

// Options is the function of that name, for clients that are watched.
func (w Watch) Options(role Role, props map[string]string) ([]kgo.Opt, []connect.Problem) {
	problems := Check(role, props)
	if connect.Failure(problems) != nil {
		return nil, problems
	}
	cfg, _ := role.Settings().Parse(props)
	opts, err := securityOptions(cfg, max(dialTimeout.Get(cfg), shortest), w)
	if err != nil {
		message := fmt.Sprintf("Cannot use %s for configuration %s: %v", securityProtocol.Get(cfg), securityProtocol.Name(), err)
		return nil, append(problems, connect.Problem{Key: securityProtocol.Name(), Message: message})
	}
	opts = append(opts, connectionOptions(cfg)...)
	switch role {
	case Producer:
		opts = append(opts, producerOptions(cfg)...)
	case Consumer:
		opts = append(opts, consumerOptions(cfg)...)
	}
	return opts, problems
}

const shortest, longest = 100 * time.Millisecond, 15 * time.Minute

// connectionOptions brings each value into the range that franz-go accepts,
// which is narrower than Java's.
func connectionOptions(cfg connect.Config) []kgo.Opt {
	idle := maxIdle.Get(cfg)
	if idle < 0 {
		idle = longest
	}
	opts := []kgo.Opt{
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(max(dialTimeout.Get(cfg), shortest)),
		kgo.RequestTimeoutOverhead(clamp(requestTimeout.Get(cfg), shortest, longest)),
		kgo.ConnIdleTimeout(clamp(idle, shortest, longest)),
		// franz-go's own minimum would stall a task for 5 s at each change of leader.
		kgo.MetadataMinAge(shortest),
		kgo.MetadataMaxAge(clamp(metadataMaxAge.Get(cfg), time.Second, time.Hour)),
		kgo.RetryBackoffFn(backoff(retryBackoff.Get(cfg), retryBackoffMax.Get(cfg))),
	}
	if seeds := BootstrapServers.Get(cfg); len(seeds) > 0 {
		opts = append(opts, kgo.SeedBrokers(seeds...))
	}
	id := clientID.Get(cfg)
	if id == "" {
		id = "spoor"
	}
	return append(opts, kgo.ClientID(id))
}

// backoff doubles the pause from first to most, less up to a fifth at random.
func backoff(first, most time.Duration) func(failures int) time.Duration {
	most = clamp(most, time.Millisecond, time.Hour)
	first = clamp(first, time.Millisecond, most)
	return func(failures int) time.Duration {
		pause := min(first<<clamp(failures-1, 0, 20), most)
		return pause - rand.N(pause/5)
	}
}

func clamp[T ~int | ~int64](v, least, most T) T { return max(least, min(v, most)) }
