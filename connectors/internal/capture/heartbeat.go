package capture

import (
	"context"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/envelope"
)

type heartbeat struct {
	shape    *envelope.Shape
	key      envelope.Value
	interval time.Duration // 0 for none
	last     time.Time
	query    string
}

func (r *Rules) newHeartbeat() heartbeat {
	return heartbeat{
		shape: envelope.NewShape(envelope.Shape{
			Topic: r.naming.heartbeatTopic(),
			Key:   Struct("io.debezium.connector.common.ServerNameKey", Field("serverName", Text)),
			Value: Struct("io.debezium.connector.common.Heartbeat", Field("ts_ms", Long)),
		}),
		key:      envelope.List([]envelope.Value{envelope.String(r.naming.prefix)}),
		interval: heartbeatInterval.Get(r.cfg),
		last:     time.Now(),
		query:    heartbeatQuery.Get(r.cfg),
	}
}

// beat publishes a heartbeat and runs its query, if heartbeats are on. A query that
// fails is only logged, unless its failure is fatal.
func (e *Emitter) beat(ctx context.Context, now time.Time) error {
	h := &e.heartbeat
	if h.interval == 0 {
		return nil
	}
	h.last = now
	value := e.Arena().Values(1)
	value[0] = envelope.Int(now.UnixMilli())
	e.batch.Records = append(e.batch.Records, envelope.Record{Shape: h.shape, Key: h.key, Value: envelope.List(value), Pinned: true})
	if h.query == "" {
		return nil
	}
	if fatal, err := e.source.Exec(ctx, h.query); err != nil && fatal {
		return fmt.Errorf("run %s: %w", heartbeatQuery.Name(), err)
	} else if err != nil {
		e.log.Error("The heartbeat's query failed", "error", err)
	}
	return nil
}

// BeatIfDue does so when it is time.
func (e *Emitter) BeatIfDue(ctx context.Context, now time.Time) error {
	if e.heartbeat.interval == 0 || now.Sub(e.heartbeat.last) < e.heartbeat.interval {
		return nil
	}
	return e.beat(ctx, now)
}
