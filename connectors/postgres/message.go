package postgres

import (
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
	"github.com/spoorcdc/spoor/envelope"
)

// messageEvents is the plan for what pg_logical_emit_message writes.
type messageEvents struct {
	shape   *envelope.Shape
	content semantic.Encoding[[]byte]
}

func newMessageEvents(cfg connect.Config) messageEvents {
	const name = "io.debezium.connector.postgresql.Message"
	content, prefix := pgtypes.BinaryMode(cfg).Encoding(), capture.Field("prefix", capture.OptionalText)
	return messageEvents{content: content, shape: envelope.NewShape(envelope.Shape{
		Topic: capture.TopicPrefix.Get(cfg) + ".message",
		Key:   capture.Struct(name+"Key", prefix),
		Value: capture.Struct(name+"Value", capture.Field("op", capture.Text), capture.Field("ts_ms", capture.OptionalLong),
			capture.Field("source", sourceBlock), capture.Field("transaction", capture.TransactionBlock),
			capture.Field("message", capture.Struct(name, prefix, capture.Field("content", content.Schema.Intern().AsOptional())))),
	})}
}

func (s *streamer) publishMessage(m pgoutput.Message, at lsn) error {
	if ok, err := s.messages.Admits(string(m.Prefix)); !ok || err != nil || s.watch.isTriggers(m) {
		return err
	}
	e := s.emitter
	a := e.Arena()
	content, err := s.messageEvents.content.Encode(a.Copy(m.Content), a)
	if err != nil {
		return fmt.Errorf("the logical message at %s: %w", at, err)
	}
	block, v := a.Values(2), a.Values(5)
	block[0], block[1] = envelope.Bytes(a.Copy(m.Prefix)), content
	v[0], v[1] = envelope.String(capture.OpMessage), envelope.Int(time.Now().UnixMilli())
	v[2], v[3], v[4] = envelope.List(s.stamp.source(e, capture.TableID{}, at)), e.CountEvent("LOGICAL_DECODING_MESSAGE"), envelope.List(block)
	e.Message(envelope.Record{Shape: s.messageEvents.shape, Key: envelope.List(block[:1]), Value: envelope.List(v)})
	return nil
}
