package apache

import (
	"errors"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/datefmt"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	routerSettings = new(connect.Settings)
	routerRegex    = edit.DeclarePattern(routerSettings, "regex").Required().
			Doc("A Java regular expression. A topic is renamed if all of its name matches.")
	routerReplacement = routerSettings.String("replacement").Required().
				Doc("The new name, with `$1` or `${name}` for a group.")

	timeRouterSettings = new(connect.Settings)
	topicFormat        = timeRouterSettings.String("topic.format").Default("${topic}-${timestamp}").
				Doc("The new name, with `${topic}` and `${timestamp}` in it.")
	topicTimeFormat = connect.Declare(timeRouterSettings, "timestamp.format", connect.String, datefmt.Compile).Default("yyyyMMdd").
			Doc("A pattern of Java's SimpleDateFormat, for the record's timestamp in UTC.")
)

func newRegexRouter(cfg connect.Config) (connect.StepPlanner, error) {
	return func(in *envelope.Shape) (connect.Step, error) {
		topic, matched, err := edit.Rename(routerRegex.Get(cfg), in.Topic, routerReplacement.Get(cfg))
		if !matched {
			return nil, err
		}
		return edit.Become(edit.WithTopic(in, topic)), nil
	}, nil
}

var errNoTimestamp = errors.New("the record has no timestamp, as no change event has until the outbox EventRouter gives it one; to route by the time of a change, use ContentBasedRouter")

func newTimestampRouter(cfg connect.Config) (connect.StepPlanner, error) {
	format := topicTimeFormat.Get(cfg)
	var shapes edit.Variants[*envelope.Shape]
	var text []byte
	return func(in *envelope.Shape) (connect.Step, error) {
		topic := strings.ReplaceAll(topicFormat.Get(cfg), "${topic}", in.Topic)
		route := func(at string) (*envelope.Shape, error) {
			return edit.WithTopic(in, strings.ReplaceAll(topic, "${timestamp}", at)), nil
		}
		return func(rec *envelope.Record, _ *envelope.Arena) (_ bool, err error) {
			if !rec.Stamped {
				return false, errNoTimestamp
			}
			text = format.Append(text[:0], rec.Timestamp)
			rec.Shape, err = shapes.Get(in, envelope.Bytes(text).Text(), route)
			return true, err
		}, nil
	}, nil
}
