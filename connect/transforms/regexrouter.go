package transforms

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	routerSettings = new(connect.Settings)
	routerRegex    = declarePattern(routerSettings, "regex").Required().
			Doc("A Java regular expression. A topic is renamed if all of its name matches.")
	routerReplacement = routerSettings.String("replacement").Required().
				Doc("The new name, with `$1` or `${name}` for a group.")
)

type regexRouter struct{}

func (regexRouter) Info() connect.Info {
	return connect.Info{Class: "org.apache.kafka.connect.transforms.RegexRouter", Version: connectVersion, Settings: routerSettings}
}

func (regexRouter) NewTransform(cfg connect.Config) (connect.StepPlanner, error) {
	regex, replacement := routerRegex.Get(cfg), routerReplacement.Get(cfg)
	return func(in *envelope.Shape) (connect.Step, error) {
		if matches, err := regex.Matches(in.Topic); !matches {
			return nil, err
		}
		// As in Java this is a second search, whose match may be shorter.
		topic, err := regex.ReplaceFirst(in.Topic, replacement)
		if err != nil {
			return nil, err
		}
		out := withTopic(in, topic)
		return func(rec *envelope.Record, _ *envelope.Arena) (bool, error) {
			rec.Shape = out
			return true, nil
		}, nil
	}, nil
}
