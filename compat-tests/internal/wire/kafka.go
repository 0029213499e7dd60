package wire

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var kafkaFraming = framing{uncounted: 4}

// Kafka returns Kafka's protocol. All taps of a cluster must share one result:
// a Produce names its topics by ids, which another broker may have given out.
func Kafka() Protocol {
	topicNames := new(sync.Map)
	return func() Conversation { return &kafka{topicNames: topicNames} }
}

type kafka struct {
	topicNames *sync.Map // by id
	unanswered sync.Map  // requests by correlation id
}

func (k *kafka) ReadClient(r *bufio.Reader) (*Message, error) {
	frame, err := kafkaFraming.read(r)
	if err != nil {
		return nil, err
	}
	b := kbin.Reader{Src: frame[4:]}
	m := &Message{FromClient: true, Bytes: frame, apiKey: b.Int16(), version: b.Int16()}
	k.unanswered.Store(b.Int32(), m)
	b.NullableString() // the client's id
	if !isDecoded(m.apiKey) {
		return m, nil
	}
	request := kmsg.RequestForKey(m.apiKey)
	if err := decode(request, m.version, b); err != nil {
		return nil, err
	}
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		m.Kind = Produce
		for _, topic := range request.Topics {
			m.Topics = append(m.Topics, k.name(topic.Topic, topic.TopicID))
		}
	case *kmsg.EndTxnRequest:
		if request.Commit {
			m.Kind, m.TransactionalID = Commit, request.TransactionalID
		}
	case *kmsg.InitProducerIDRequest:
		if request.TransactionalID != nil {
			m.Kind, m.TransactionalID = Fence, *request.TransactionalID
		}
	case *kmsg.SyncGroupRequest:
		m.Kind = Sync
	}
	return m, nil
}

func (k *kafka) ReadServer(r *bufio.Reader) (*Message, error) {
	frame, err := kafkaFraming.read(r)
	if err != nil {
		return nil, err
	}
	b := kbin.Reader{Src: frame[4:]}
	correlation := b.Int32()
	asked, ok := k.unanswered.LoadAndDelete(correlation)
	if !ok {
		return nil, fmt.Errorf("reply %d has no request", correlation)
	}
	request := asked.(*Message)
	m := &Message{Kind: request.Kind, Bytes: frame, Request: request, TransactionalID: request.TransactionalID}
	if !isDecoded(request.apiKey) {
		return m, nil
	}
	response := kmsg.ResponseForKey(request.apiKey)
	if err := decode(response, request.version, b); err != nil {
		return nil, err
	}
	switch response := response.(type) {
	case *kmsg.MetadataResponse:
		for _, topic := range response.Topics {
			if topic.Topic != nil {
				k.topicNames.Store(topic.TopicID, *topic.Topic)
			}
		}
	case *kmsg.ProduceResponse:
		for _, topic := range response.Topics {
			if slices.ContainsFunc(topic.Partitions, func(p kmsg.ProduceResponseTopicPartition) bool { return p.ErrorCode == 0 }) {
				m.Topics = append(m.Topics, k.name(topic.Topic, topic.TopicID))
			}
		}
	case *kmsg.EndTxnResponse:
		m.Granted = response.ErrorCode == 0
	case *kmsg.InitProducerIDResponse:
		m.Granted = response.ErrorCode == 0
	case *kmsg.SyncGroupResponse:
		m.Granted = response.ErrorCode == 0
	}
	return m, nil
}

func (k *kafka) name(given string, id [16]byte) string {
	learned, _ := k.topicNames.Load(id)
	name, _ := learned.(string)
	return cmp.Or(given, name)
}

func isDecoded(apiKey int16) bool {
	switch kmsg.Key(apiKey) {
	case kmsg.Produce, kmsg.Metadata, kmsg.EndTxn, kmsg.InitProducerID, kmsg.SyncGroup:
		return true
	}
	return false
}

// A body is a request or a response.
type body interface {
	SetVersion(int16)
	IsFlexible() bool
	ReadFrom([]byte) error
}

// decode reads what follows the fixed fields of a header.
func decode(into body, version int16, rest kbin.Reader) error {
	if into.SetVersion(version); into.IsFlexible() {
		kmsg.SkipTags(&rest)
	}
	return into.ReadFrom(rest.Src)
}
