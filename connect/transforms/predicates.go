package transforms

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	topicSettings = new(connect.Settings)
	topicPattern  = edit.DeclarePattern(topicSettings, "pattern").Required().
			Doc("A Java regular expression that all of the topic's name must match.")

	headerSettings = new(connect.Settings)
	headerName     = headerSettings.String("name").Required().Doc("The name of a header that the record must have.")
)

type test = func(*envelope.Record) bool

func predicateInfo(name string, settings *connect.Settings) connect.Info {
	return connect.Info{Class: "org.apache.kafka.connect.transforms.predicates." + name, Version: edit.ConnectVersion, Settings: settings}
}

func always(verdict bool) test { return func(*envelope.Record) bool { return verdict } }

type topicNameMatches struct{}

func (topicNameMatches) Info() connect.Info { return predicateInfo("TopicNameMatches", topicSettings) }

func (topicNameMatches) NewPredicate(cfg connect.Config) (connect.TestPlanner, error) {
	return func(in *envelope.Shape) (test, error) {
		matches, err := topicPattern.Get(cfg).Matches(in.Topic)
		return always(matches), err
	}, nil
}

type hasHeaderKey struct{}

func (hasHeaderKey) Info() connect.Info { return predicateInfo("HasHeaderKey", headerSettings) }

func (hasHeaderKey) NewPredicate(cfg connect.Config) (connect.TestPlanner, error) {
	return func(in *envelope.Shape) (test, error) {
		return always(edit.HeaderIndex(in, headerName.Get(cfg)) >= 0), nil
	}, nil
}

type recordIsTombstone struct{}

func (recordIsTombstone) Info() connect.Info {
	return predicateInfo("RecordIsTombstone", new(connect.Settings))
}

func (recordIsTombstone) NewPredicate(connect.Config) (connect.TestPlanner, error) {
	return func(*envelope.Shape) (test, error) {
		return func(rec *envelope.Record) bool { return rec.Value.IsNull() }, nil
	}, nil
}
