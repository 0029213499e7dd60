package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// sourcePrefix keeps the task's keys apart from the pipeline's.
const sourcePrefix = "source/"

// state is the task's part of the state topic.
type state struct {
	trail  *trail
	client *kgo.Client // made for the first write
	topic  *topiclog.Topic
	// unsent waits for the next batch, under exactly-once delivery. In its Kafka
	// transaction the entries are fenced as its records are.
	unsent []topiclog.Record
}

func (o *output) State() connect.State { return &o.state }

func (s *state) open() (*kgo.Client, *topiclog.Log, error) {
	opts := s.trail.p.opts
	client, err := kgo.NewClient(slices.Concat(opts.Producer, topiclog.ClientOptions())...)
	return client, topiclog.New(topiclog.Clients{Reader: client, Writer: client, Admin: client}, opts.Log), err
}

func (s *state) close() {
	if s.client != nil {
		s.client.Close()
	}
}

func (s *state) Read(ctx context.Context) (map[string][]byte, error) {
	t := s.trail
	if !t.wanted {
		return nil, nil
	}
	client, log, err := s.open()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	entries := map[string][]byte{}
	topic := log.Follow(t.state, func(r *kgo.Record) error {
		if key, ok := strings.CutPrefix(string(r.Key), sourcePrefix); ok && r.Value == nil {
			delete(entries, key)
		} else if ok {
			entries[key] = bytes.Clone(r.Value)
		}
		return nil
	})
	err = t.p.patiently(ctx, onKafka, silent("for the state topic"), func() error {
		if err := t.findState(ctx, client); err != nil {
			return err
		}
		return readOnce(ctx, log, topic)
	})
	// Opening the trail tells whether it may be missing.
	if ctx.Err() == nil && (errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed)) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the state: %w", retryUnlessRefused(err))
	}
	return entries, nil
}

// findState is patient with a topic that has existed, since a broker that has
// just started may not know it yet.
func (t *trail) findState(ctx context.Context, client *kgo.Client) error {
	lookUp := func() error {
		_, err := (&topics{producer: client}).lookUp(ctx, t.state, false)
		return err
	}
	if t.from == nil {
		return lookUp()
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return topiclog.Retry(bounded, lookUp)
}

func readOnce(ctx context.Context, log *topiclog.Log, topic *topiclog.Topic) error {
	reading, stop := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() { log.Run(reading) })
	defer reader.Wait()
	defer stop()
	return topic.ReadToEnd(ctx)
}

func (s *state) Write(ctx context.Context, entries ...connect.StateEntry) error {
	t := s.trail
	if !t.isOn() {
		return connect.ErrNoState
	} else if len(entries) == 0 {
		return nil
	}
	records := make([]topiclog.Record, len(entries))
	for i, e := range entries {
		records[i] = topiclog.Record{Key: []byte(sourcePrefix + e.Key), Value: e.Value}
	}
	if t.p.opts.TransactionalID != "" {
		s.unsent = append(s.unsent, records...)
		return nil
	}
	if s.client == nil {
		client, log, err := s.open()
		if err != nil {
			return err
		}
		s.client, s.topic = client, log.Follow(t.state, nil)
	}
	err := t.p.patiently(ctx, onKafka, silent("writes to the state topic"), func() error { return s.topic.Write(ctx, records...) })
	if err != nil {
		return retryUnlessRefused(err)
	}
	return nil
}

func (s *state) Epoch() int64 { return s.trail.epoch }

func (s *state) Retention() time.Duration {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	return time.Duration(min(trailRetention.Get(s.trail.p.opts.Config), longest)) * time.Millisecond
}
