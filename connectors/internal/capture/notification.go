package capture

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	notificationChannels = Settings.Group(GroupSignals).List("notification.enabled.channels").Check(checkNotificationChannels).
				Doc("Where Debezium's notifications of snapshots go: `sink`, which is a topic, `log` and `http`.")
	notificationTopic = Settings.Group(GroupSignals).String("notification.sink.topic.name").Check(checkTopicPart).Doc("That topic.")
)

func checkNotificationChannels(names []string) error {
	for _, name := range names {
		if name != "sink" && name != "log" && name != "http" {
			return fmt.Errorf("spoor has the channels sink, log and http, and not %s; any other needs a JVM", name)
		}
	}
	return nil
}

// CheckNotifications finds a channel that lacks its setting.
func CheckNotifications(cfg connect.Config) []connect.Problem {
	if slices.Contains(notificationChannels.Get(cfg), "sink") && notificationTopic.Get(cfg) == "" {
		return []connect.Problem{Invalid(notificationTopic.Name(), "it must be set when %s has sink", notificationChannels.Name())}
	}
	if slices.Contains(notificationChannels.Get(cfg), "http") {
		if err := checkPostURL(cfg); err != nil {
			return []connect.Problem{Invalid(postURL.Name(), "%w", err)}
		}
	}
	return nil
}

// What notifications are about. A blocking snapshot counts as an initial one.
const (
	InitialSnapshot     = "Initial Snapshot"
	IncrementalSnapshot = "Incremental Snapshot"
)

// A Notification is one of Debezium's.
type Notification struct {
	// ID is a random one if it is empty.
	ID, Aggregate, Type string
	// Data has keys and values in turn.
	Data []string
}

type notifier struct {
	shape       *envelope.Shape // nil without the sink
	logs, posts bool
	poster      *poster // from the first notification on

	sawSnapshot bool
}

func (r *Rules) newNotifier() notifier {
	const name = "io.debezium.connector.common.Notification"
	channels := notificationChannels.Get(r.cfg)
	n := notifier{logs: slices.Contains(channels, "log"), posts: slices.Contains(channels, "http")}
	if slices.Contains(channels, "sink") {
		data := envelope.Schema{Type: envelope.TypeMap, Optional: true, Key: Text, Elem: Text}.Intern()
		n.shape = envelope.NewShape(envelope.Shape{
			Topic: notificationTopic.Get(r.cfg), Key: Struct(name+"Key", Field("id", Text)),
			Value: Struct(name, Field("id", Text), Field("type", Text), Field("aggregate_type", Text), Field("additional_data", data), Field("timestamp", Long)),
		})
	}
	return n
}

// Notifies reports whether notifications go anywhere. Any goroutine may ask.
func (e *Emitter) Notifies() bool {
	return e.notifier.logs || e.notifier.posts || e.notifier.shape != nil
}

// Notify publishes a notification, which the trail does not list.
func (e *Emitter) Notify(n Notification) {
	if !e.Notifies() {
		return
	}
	n.ID = cmp.Or(n.ID, uuid.NewString())
	if e.notifier.posts {
		if e.notifier.poster == nil {
			e.notifier.poster = startPoster(e.rules.cfg, e.log)
		}
		e.notifier.poster.add(n, e.rules.naming.prefix, time.Now())
	}
	if e.notifier.logs {
		args := []any{"id", n.ID, "aggregate_type", n.Aggregate, "type", n.Type}
		for pair := range slices.Chunk(n.Data, 2) {
			if pair[0] != "maximum_key" && pair[0] != "last_processed_key" { // no row's values reach the log
				args = append(args, pair[0], pair[1])
			}
		}
		e.log.Info("Notification", args...)
	}
	if e.notifier.shape == nil {
		return
	}
	data, v := e.Arena().Values(len(n.Data)+2), e.Arena().Values(5)
	data[0], data[1] = envelope.String("connector_name"), e.constant[sourceName]
	for i, text := range n.Data {
		data[i+2] = envelope.String(text)
	}
	v[0], v[1], v[2], v[3], v[4] = envelope.String(n.ID), envelope.String(n.Type), envelope.String(n.Aggregate), envelope.List(data), envelope.Int(time.Now().UnixMilli())
	e.batch.Records = append(e.batch.Records, envelope.Record{Shape: e.notifier.shape, Key: envelope.List(v[:1]), Value: envelope.List(v)})
}

// Close ends the posting of notifications. A task calls it as it returns.
func (e *Emitter) Close() {
	if e.notifier.poster != nil {
		e.notifier.poster.stop(postGrace)
		e.notifier.poster = nil
	}
}
