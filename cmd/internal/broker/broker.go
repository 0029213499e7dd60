// Package broker runs a Kafka broker inside the process, for trying spoor out.
// It listens on loopback, and keeps all records in memory.
package broker

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
)

// A Broker is a cluster of one.
type Broker struct {
	cluster *kfake.Cluster
}

// Start listens on a port of 127.0.0.1, or with 0 on a free one. Like Kafka by
// default, the broker creates a topic of one partition when a producer asks.
func Start(port int) (*Broker, error) {
	cluster, err := kfake.NewCluster(
		kfake.Ports(port),
		kfake.ClusterID("spoor-embedded"),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(1),
		// Offsets are written all the time, and only compaction frees them.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "60000"}),
	)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return &Broker{cluster}, nil
}

// Addr is the value for bootstrap.servers.
func (b *Broker) Addr() string { return b.cluster.ListenAddrs()[0] }

// Close stops the broker, and drops its records.
func (b *Broker) Close() { b.cluster.Close() }
