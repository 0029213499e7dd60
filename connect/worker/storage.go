package worker

import (
	"errors"
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// storageSettings describe one internal topic.
type storageSettings struct {
	prefix     string
	topic      *connect.Setting[string]
	partitions *connect.Setting[int64] // nil for the topic that has one
	replicas   *connect.Setting[int64]
	configs    *connect.Setting[string]
}

func declareStorage(kind, holds, partitions string) storageSettings {
	group := settings.Group("Internal topics")
	s := storageSettings{prefix: kind + ".storage."}
	s.topic = group.String(s.prefix + "topic").Required().Check(topiclog.CheckName).Doc("The compacted topic that holds the " + holds + ".")
	if partitions == "" {
		group.NoEffect(s.prefix+"partitions", connect.Int, "", "The topic always has one partition.")
	} else {
		s.partitions = group.Int(s.prefix+"partitions", connect.Int, -1, math.MaxInt32).Default(partitions).Check(notZero).
			Doc("Its partitions when it is created; -1 is the broker's default.")
	}
	s.replicas = group.Int(s.prefix+"replication.factor", connect.Short, -1, math.MaxInt16).Default("3").Check(notZero).
		Doc("Its replicas when it is created; -1 is the broker's default.")
	s.configs = group.String(s.prefix + "<topic setting>").Doc("A setting that it is created with. `cleanup.policy` is always `compact`.")
	return s
}

func (s storageSettings) spec(cfg connect.Config) topiclog.Spec {
	spec := topiclog.Spec{
		Name: s.topic.Get(cfg), Setting: s.topic.Name(), Prefix: s.prefix, Create: createStorage.Get(cfg),
		Partitions: 1, ReplicationFactor: int16(s.replicas.Get(cfg)), Configs: map[string]string{}, Ordered: s.partitions == nil,
	}
	if !spec.Ordered {
		spec.Partitions = int32(s.partitions.Get(cfg))
	}
	for _, m := range s.configs.Members(cfg) {
		spec.Configs[m.Parts[0]] = m.Value
	}
	return spec
}

func notZero(n int64) error {
	if n == 0 {
		return errors.New("it must be positive, or -1 for the broker's default")
	}
	return nil
}
