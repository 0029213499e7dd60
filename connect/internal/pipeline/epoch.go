package pipeline

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

const (
	epochKey     = "epoch"
	stateVersion = 1
)

// An epochRecord is the state topic's record of who writes the trail.
type epochRecord struct {
	Version   int    `json:"version"`
	Epoch     int64  `json:"epoch"`
	Group     string `json:"group"`
	Connector string `json:"connector"`
	// TrailID is the id of the trail's topic.
	TrailID string `json:"trail_id"`
}

func (r epochRecord) write(ctx context.Context, state *topiclog.Topic) error {
	value, _ := json.Marshal(r) // strings and numbers cannot fail
	if err := state.Write(ctx, topiclog.Record{Key: []byte(epochKey), Value: value}); err != nil {
		return retryUnlessRefused(err)
	}
	return nil
}

// An unavailable says why a connector cannot have a trail as things stand.
type unavailable struct{ error }

func (e unavailable) Unwrap() error { return e.error }

func lostTrail(why string) error {
	return fmt.Errorf("the connector has had a trail, but %s. To start a new one, stop the connector and PATCH its offset without the key %s; to do without, set trail.mode=off", why, keyEpoch)
}

// claims keeps two connectors of one worker from both taking a trail that has
// no owner yet.
var claims = struct {
	sync.Mutex
	byTopic map[string]chan struct{}
}{byTopic: map[string]chan struct{}{}}

func claim(ctx context.Context, topic string) (release func(), err error) {
	for {
		claims.Lock()
		other := claims.byTopic[topic]
		if other == nil {
			mine := make(chan struct{})
			claims.byTopic[topic] = mine
			claims.Unlock()
			return func() {
				claims.Lock()
				defer claims.Unlock()
				delete(claims.byTopic, topic)
				close(mine)
			}, nil
		}
		claims.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// open goes on with the trail's epoch or starts another, before the first batch.
func (t *trail) open(ctx context.Context, topics *topics, afresh bool) error {
	if t.p.counts.trail.Store(false); !t.wanted {
		return nil
	}
	var at cursor
	err := t.p.patiently(ctx, onKafka, silent("for the trail's topics"), func() (err error) {
		at, err = t.findEpoch(ctx, topics, afresh)
		return err
	})
	if slices.ContainsFunc([]error{kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.PolicyViolation}, func(e error) bool { return errors.Is(err, e) }) {
		err = unavailable{fmt.Errorf("%w; on topics %s and %s, allow the admin client Describe and Create, and the producer Write, with Read on the second", err, t.topic, t.state)}
	}
	_, isUnavailable := errors.AsType[unavailable](err)
	switch {
	case isUnavailable && t.from != nil:
		return lostTrail(err.Error())
	case isUnavailable && trailMode.Get(t.p.opts.Config) == "auto":
		t.p.opts.Log.Warn("Streaming without a trail, so the consistent consumer and spoor tail are off", "cause", err)
		return nil
	case err != nil:
		return fmt.Errorf("open the trail: %w", err)
	}
	t.writer, t.epoch, t.run = format.NewWriter(at.epoch, at.at), at.epoch, at.run
	t.p.counts.trail.Store(true)
	if t.p.opts.TransactionalID != "" || afresh || t.offset == nil || t.from != nil && at == *t.from {
		return nil
	}
	// Before any entry: a crash would start yet another epoch from the same
	// offset, and readers drop repeats only within one.
	if err := t.p.opts.Offsets.Write(ctx, t.stamp([]offsets.Entry{{Partition: t.partition, Offset: t.offset}}, at)); err != nil {
		return fmt.Errorf("store the trail's epoch: %w", retryUnlessRefused(err))
	}
	return nil
}

func (t *trail) findEpoch(ctx context.Context, topics *topics, afresh bool) (cursor, error) {
	release, err := claim(ctx, t.state)
	if err != nil {
		return cursor{}, err
	}
	defer release()
	admin, err := topics.adminClient()
	if err != nil {
		return cursor{}, err
	}
	client, err := kgo.NewClient(slices.Concat(t.p.opts.Producer, topiclog.ClientOptions())...)
	if err != nil {
		return cursor{}, err
	}
	defer client.Close()
	log := topiclog.New(topiclog.Clients{Reader: client, Writer: client, Admin: admin}, t.p.opts.Log)
	trailID, err := t.ensureTopics(ctx, topics, log)
	if err != nil {
		return cursor{}, err
	}
	state, last, err := t.readState(ctx, log)
	if err != nil {
		return cursor{}, err
	}
	next := epochRecord{Version: stateVersion, Group: t.p.opts.Group, Connector: t.p.opts.Connector, TrailID: trailID}
	if goesOn, err := t.judge(last, next); err != nil {
		return cursor{}, err
	} else if goesOn && !afresh {
		// The connector has moved here, and a purge goes by the owner.
		if next.Epoch = t.from.epoch; last.Group != next.Group {
			if err := next.write(ctx, state); err != nil {
				return cursor{}, err
			}
		}
		return *t.from, t.applyRetention(ctx, admin)
	}
	// By the clock, so that it also follows epochs that a lost state has forgotten.
	next.Epoch = max(last.Epoch+1, time.Now().Unix())
	// Only after reading the clock. If the worker is frozen from here on, its
	// successor's epoch is the later one, and readers ignore this one.
	if err := t.p.checkOwned(ctx); err != nil {
		return cursor{}, err
	}
	if err := log.Follow(t.topic, nil).Write(ctx, topiclog.Record{Value: format.Opening(next.Epoch)}); err != nil {
		return cursor{}, retryUnlessRefused(err)
	}
	if err := next.write(ctx, state); err != nil {
		return cursor{}, err
	}
	t.p.opts.Log.Info("The trail starts a new epoch", "topic", t.topic, "epoch", next.Epoch)
	return cursor{epoch: next.Epoch}, t.applyRetention(ctx, admin)
}

// judge reports whether the stored offset belongs to the state's epoch. last is
// zero if the state has none.
func (t *trail) judge(last, mine epochRecord) (goesOn bool, err error) {
	ownerLives := last.Group != mine.Group || t.p.opts.Exists != nil && t.p.opts.Exists(last.Connector)
	switch {
	case last.Version > stateVersion:
		return false, fmt.Errorf("topic %s was written in version %d of its format by a later spoor; upgrade this worker", t.state, last.Version)
	case last.Epoch != 0 && last.Connector != mine.Connector && ownerLives:
		return false, unavailable{fmt.Errorf("topic %s belongs to connector %s of group %s, which has the same topic.prefix; give this one its own trail.topic and trail.state.topic",
			t.state, last.Connector, last.Group)}
	case t.from == nil:
		return false, nil
	case last.Epoch == 0:
		return false, lostTrail("topic " + t.state + " no longer has its epoch")
	case last.TrailID != mine.TrailID:
		return false, lostTrail("topic " + t.topic + " is not the one that it wrote to")
	}
	// An older epoch in the state is the late write of a worker that had been replaced.
	return last.Epoch <= t.from.epoch, nil
}

// ensureTopics returns the id of the trail's topic.
func (t *trail) ensureTopics(ctx context.Context, topics *topics, log *topiclog.Log) (string, error) {
	replicas := t.p.opts.Replicas
	if topics.rules != nil {
		replicas = topics.rules[len(topics.rules)-1].replicas
	}
	var id topicID
	for _, spec := range []topiclog.Spec{
		{Name: t.state, Setting: stateTopic.Name()},
		{Name: t.topic, Setting: trailTopic.Name(), Expiring: true, Configs: map[string]string{
			"retention.ms": fmt.Sprint(trailRetention.Get(t.p.opts.Config)), "retention.bytes": "-1",
		}},
	} {
		lookUp := func() (err error) {
			id, err = topics.lookUp(ctx, spec.Name, false)
			return err
		}
		if t.from != nil {
			// A broker that has just started may not know the topic yet.
			bounded, cancel := context.WithTimeout(ctx, patience)
			err := topiclog.Retry(bounded, lookUp)
			if cancel(); errors.Is(err, kerr.UnknownTopicOrPartition) && ctx.Err() == nil {
				return "", lostTrail("topic " + spec.Name + " does not exist")
			} else if err != nil {
				return "", fmt.Errorf("look up topic %s: %w", spec.Name, retryUnlessRefused(err))
			}
		}
		spec.Create, spec.Ordered, spec.Partitions, spec.ReplicationFactor, spec.Prefix = true, true, 1, replicas, creationPrefix+defaultGroup+"."
		if replicas == 0 {
			spec.ReplicationFactor = -1
		}
		err := log.Ensure(ctx, spec)
		if errors.Is(err, kerr.InvalidReplicationFactor) && topics.rules == nil {
			spec.ReplicationFactor = -1 // the producer may write to a smaller cluster than the worker
			err = log.Ensure(ctx, spec)
		}
		if errors.Is(err, kerr.InvalidReplicationFactor) {
			return "", retryUnlessRefused(errors.New(err.Error())) // brokers may be down
		} else if err != nil {
			return "", err
		}
		if err := topiclog.Retry(ctx, lookUp); err != nil {
			return "", err
		}
	}
	return base64.RawURLEncoding.EncodeToString(id[:]), nil
}

func (t *trail) readState(ctx context.Context, log *topiclog.Log) (state *topiclog.Topic, last epochRecord, err error) {
	var unreadable error
	state = log.Follow(t.state, func(r *kgo.Record) error {
		if string(r.Key) == epochKey {
			if last, unreadable = (epochRecord{}), nil; r.Value != nil {
				unreadable = json.Unmarshal(r.Value, &last)
			}
		}
		return nil
	})
	if err = readOnce(ctx, log, state); err == nil && unreadable != nil {
		err = fmt.Errorf("topic %s has an epoch that cannot be read; check trail.state.topic: %w", t.state, unreadable)
	}
	return state, last, err
}

func (t *trail) applyRetention(ctx context.Context, admin *kgo.Client) error {
	if !trailRetention.IsSet(t.p.opts.Config) {
		return nil
	}
	wanted := kadm.StringPtr(fmt.Sprint(trailRetention.Get(t.p.opts.Config)))
	responses, err := kadm.NewClient(admin).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: wanted}}, t.topic)
	if err == nil {
		_, err = responses.On(t.topic, func(r *kadm.AlterConfigsResponse) error { return r.Err })
	}
	if err != nil {
		t.p.opts.Log.Warn("The trail's topic keeps the retention.ms that it has", "topic", t.topic, "error", err)
	}
	return ctx.Err()
}
