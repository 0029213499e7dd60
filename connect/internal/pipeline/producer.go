package pipeline

import "github.com/twmb/franz-go/pkg/kgo"

// anyPartition is the Partition of a record that leaves the choice to its key.
const anyPartition = -1

// newProducer returns a client that obeys a record's own choice of partition,
// and otherwise partitions as opts say.
func newProducer(opts []kgo.Opt) (*kgo.Client, error) {
	probe, err := kgo.NewClient(opts...) // dials nothing; only a client can read options
	if err != nil {
		return nil, err
	}
	defer probe.Close()
	configured := probe.OptValue(kgo.RecordPartitioner).(kgo.Partitioner)
	return kgo.NewClient(append(opts[:len(opts):len(opts)], kgo.RecordPartitioner(pinning{configured}))...)
}

type pinning struct{ otherwise kgo.Partitioner }

func (p pinning) ForTopic(topic string) kgo.TopicPartitioner {
	t := &topicPinning{TopicPartitioner: p.otherwise.ForTopic(topic)}
	t.byBackup, _ = t.TopicPartitioner.(kgo.TopicBackupPartitioner)
	return t
}

type topicPinning struct {
	kgo.TopicPartitioner
	byBackup kgo.TopicBackupPartitioner
}

func (t *topicPinning) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || t.TopicPartitioner.RequiresConsistency(r)
}

func (t *topicPinning) PartitionByBackup(r *kgo.Record, n int, backup kgo.TopicBackupIter) int {
	switch {
	case r.Partition != anyPartition:
		return int(r.Partition)
	case t.byBackup != nil:
		return t.byBackup.PartitionByBackup(r, n, backup)
	}
	return t.Partition(r, n)
}
