package apache

import (
	"errors"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

const optionality = " End it in `!` to make the field required."

var (
	insertSettings  = new(connect.Settings)
	insertTopic     = insertSettings.String("topic.field").Doc("A field for the topic." + optionality)
	insertPartition = insertSettings.String("partition.field").Doc("A field for the partition, which is null unless a transform has chosen one." + optionality)
	insertTimestamp = insertSettings.String("timestamp.field").Doc("A field for the timestamp, which is null unless a transform has set one." + optionality)
	insertStatic    = insertSettings.String("static.field").Doc("A field for `static.value`." + optionality)
	insertValue     = insertSettings.String("static.value").Doc("The text to put in `static.field`.")
	insertDefaults  = declareDefaults(insertSettings)
)

func init() {
	insertSettings.Refuse("offset.field", connect.String, "", "It is for sinks, since a record has no offset until it is sent. Remove it.")
}

func newInsertField(p part, cfg connect.Config) (connect.StepPlanner, error) {
	var fields []envelope.Field
	var sources []func(*envelope.Record) envelope.Value
	add := func(setting *connect.Setting[string], s *envelope.Schema, source func(*envelope.Record) envelope.Value) {
		name, required := strings.CutSuffix(setting.Get(cfg), "!")
		if !required {
			name, s = strings.TrimSuffix(name, "?"), s.AsOptional()
		}
		if name != "" {
			fields, sources = append(fields, envelope.Field{Name: name, Schema: s}), append(sources, source)
		}
	}
	text, static := envelope.Required(envelope.TypeString), envelope.String(insertValue.Get(cfg))
	add(insertTopic, text, func(rec *envelope.Record) envelope.Value { return envelope.String(rec.Shape.Topic) })
	add(insertPartition, envelope.Required(envelope.TypeInt32), func(rec *envelope.Record) envelope.Value { return intIf(rec.Pinned, int64(rec.Partition)) })
	add(insertTimestamp, timeConverter{target: "Timestamp"}.schema(false), func(rec *envelope.Record) envelope.Value { return intIf(rec.Stamped, rec.Timestamp) })
	add(insertStatic, text, func(*envelope.Record) envelope.Value { return static })
	switch {
	case len(fields) == 0:
		return nil, errors.New("there is nothing to insert; set topic.field, partition.field, timestamp.field or static.field")
	case insertStatic.Get(cfg) != "" && !insertValue.IsSet(cfg):
		return nil, errors.New("static.field needs a static.value")
	}
	return p.sparingNull(func(in *envelope.Shape) (connect.Step, error) {
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		all, columns := slices.Concat(s.Fields, fields), edit.Whole(s, insertDefaults.Get(cfg))
		out := p.with(in, edit.StructLike(s, all))
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			row, err := columns.Slots(p.of(rec).Items(), len(sources), arena)
			for _, source := range sources {
				row = append(row, source(rec))
			}
			rec.Shape, *p.of(rec) = out, envelope.List(row)
			return true, err
		}, edit.Distinct(all)
	}), nil
}

func intIf(known bool, n int64) envelope.Value {
	if known {
		return envelope.Int(n)
	}
	return envelope.Value{}
}
