package debezium

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/names"
)

var (
	logicalSettings = new(connect.Settings)
	logicalRegex    = edit.DeclarePattern(logicalSettings, "topic.regex").Required().
			Doc("A Java regular expression. A topic is rerouted if all of its name matches.")
	logicalReplacement = logicalSettings.String("topic.replacement").Required().Doc("The new name, with `$1` or `${name}` for a group.")
	logicalUnique      = logicalSettings.Bool("key.enforce.uniqueness").Default("true").Doc("Adds a field to the key that tells the tables apart.")
	logicalKeyName     = logicalSettings.String("key.field.name").Default("__dbz__sourceIdentifier").Doc("The name of that field.")
	logicalKeyRegex    = edit.DeclareOptionalPattern(logicalSettings, "key.field.regex").
				Doc("The field holds the old topic's name, or `key.field.replacement` if this matches all of it.")
	logicalKeyReplacement = logicalSettings.String("key.field.replacement").Doc("The field's value, with `$1` or `${name}` for a group.")
	logicalAdjustment     = logicalSettings.Enum("schema.name.adjustment.mode", "none", "avro", "avro_unicode").Default("none").
				Doc("How the schemas' new names are made fit for Avro.")
)

const whyNoCache = "spoor plans once for each table, and needs no such cache."

func init() {
	logicalSettings.NoEffect("logical.destination.cache.size", connect.Int, "16", whyNoCache)
}

func oldLogicalSettings() *connect.Settings {
	set := new(connect.Settings).Include(logicalSettings).WithDefault(logicalKeyName.Name(), "__dbz__physicalTableIdentifier")
	set.NoEffect("logical.table.cache.size", connect.Int, "16", whyNoCache)
	return set
}

type logicalRouter struct{ cfg connect.Config }

func newLogicalRouter(cfg connect.Config) (connect.StepPlanner, error) {
	if logicalKeyRegex.Get(cfg) != nil && logicalKeyReplacement.Get(cfg) == "" {
		return nil, errors.New("key.field.regex needs a key.field.replacement")
	}
	return logicalRouter{cfg}.plan, nil
}

func (r logicalRouter) plan(in *envelope.Shape) (connect.Step, error) {
	topic, matched, err := edit.Rename(logicalRegex.Get(r.cfg), in.Topic, logicalReplacement.Get(r.cfg))
	if !matched || topic == "" {
		return nil, err
	}
	// Debezium renames a schema only if it has a value, and takes that of a null key away.
	var outs [2][2]*envelope.Shape // by whether the key and the value are null
	keySchema, identifier, keyErr := r.key(in, topic)
	for i, key := range []*envelope.Schema{keySchema, nil} {
		for j, value := range []*envelope.Schema{r.event(in, topic), in.Value} {
			out := *in
			out.Topic, out.Key, out.Value = topic, key, value
			outs[i][j] = envelope.NewShape(out)
		}
	}
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		rec.Shape = outs[envelope.Bool(rec.Key.IsNull()).Int()][envelope.Bool(rec.Value.IsNull()).Int()]
		if rec.Key.IsNull() {
			return true, nil
		}
		if !identifier.IsNull() {
			rec.Key = envelope.List(append(edit.Extend(arena, rec.Key.Items(), 1), identifier))
		}
		return true, keyErr
	}, nil
}

func (r logicalRouter) renamed(s envelope.Schema, name string) *envelope.Schema {
	s.Name, s.Default = names.Schema(name, logicalAdjustment.Get(r.cfg)), envelope.Value{}
	return s.Intern()
}

// key returns the key's new schema, and the value that it gains, if any.
func (r logicalRouter) key(in *envelope.Shape, topic string) (_ *envelope.Schema, identifier envelope.Value, err error) {
	if in.Key == nil || in.Key.Type != envelope.TypeStruct {
		return nil, identifier, errors.New("the key is not a struct; put the router ahead of the transform that replaces it")
	}
	s := *in.Key
	if logicalUnique.Get(r.cfg) {
		text := in.Topic
		if p := logicalKeyRegex.Get(r.cfg); p != nil {
			text, _, err = edit.Rename(p, text, logicalKeyReplacement.Get(r.cfg))
		}
		identifier = envelope.String(text)
		s.Fields = append(slices.Clip(s.Fields), envelope.Field{Name: logicalKeyName.Get(r.cfg), Schema: envelope.Required(envelope.TypeString)})
	}
	return r.renamed(s, topic+".Key"), identifier, cmp.Or(err, edit.Distinct(s.Fields))
}

func (r logicalRouter) event(in *envelope.Shape, topic string) *envelope.Schema {
	if !edit.IsEvent(in) {
		return in.Value
	}
	s := *in.Value
	s.Fields = slices.Clone(s.Fields)
	for i, f := range s.Fields {
		if f.Name == "before" || f.Name == "after" {
			s.Fields[i].Schema = r.renamed(*f.Schema, topic+".Value")
		}
	}
	return r.renamed(s, topic+".Envelope")
}
