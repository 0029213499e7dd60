package converters

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

const (
	byTopic       = "TopicNameStrategy"
	byRecord      = "RecordNameStrategy"
	byTopicRecord = "TopicRecordNameStrategy"
)

var (
	// avroDataSettings say how a schema of Connect's becomes one of Avro's.
	avroDataSettings = func() *connect.Settings {
		s := baseSettings()
		s.NoEffect("schemas.enable", connect.Boolean, "", "It belongs to JsonConverter. The registry has the schemas.")
		s.NoEffect("schemas.cache.config", connect.Int, "1000", "Each schema is compiled once, for as long as it is in use.")
		for _, name := range []string{"enhanced.avro.schema.support", "generalized.sum.type.support", "flatten.singleton.unions"} {
			s.NoEffect(name, connect.Boolean, "false", "It concerns schemas that came from Avro, and a database's do not.")
		}
		s.Refuse("discard.type.doc.default", connect.Boolean, "false", "Remove it; the schemas differ only in their documentation.")
		return s
	}()
	avroData = avroDataSettings.Group("Avro")
	metaData = avroData.Bool("connect.meta.data").Default("true").
			Doc("Keeps Connect's names, versions, parameters and defaults in the Avro schema, as `connect.*` properties.")
	scrubNames = avroData.Bool("scrub.invalid.names").Default("false").
			Doc("Replaces the characters that Avro does not allow in a name. Without it, or the connector's `*.name.adjustment.mode`, such a name fails the task.")
	keepNull = avroData.Bool("ignore.default.for.nullables").Default("false").
			Doc("Writes null where a field is null, and not its default.")
	optionalMapKeys = avroData.Bool("allow.optional.map.keys").Default("false").
			Doc("Makes an Avro map also of a map whose string keys are optional.")

	avroSettings = new(connect.Settings).Include(registry.Settings).Include(avroDataSettings)
	subjects     = avroSettings.Group("Subjects")
	keySubjects  = connect.Declare(subjects, "key.subject.name.strategy", connect.Class, parseStrategy).Default(byTopic).
			Doc("Names the subject of keys: `TopicNameStrategy` (`TOPIC-key`), `RecordNameStrategy` or `TopicRecordNameStrategy`, with or without Confluent's package.")
	valueSubjects = connect.Declare(subjects, "value.subject.name.strategy", connect.Class, parseStrategy).Default(byTopic).
			Doc("The same for values.")
	autoRegister = subjects.Bool("auto.register.schemas").Default("true").
			Doc("Registers each schema with the first record that has it. Otherwise it must be in the subject already.")
	normalize = subjects.Bool("normalize.schemas").Default("false").Doc("Has the registry normalise a schema before it compares or stores it.")
	useLatest = subjects.Bool("use.latest.version").Default("false").
			Doc("Without `auto.register.schemas`, writes under the subject's latest version, matching fields by name.")
	useID = subjects.Int("use.schema.id", connect.Int, -1, math.MaxInt32).Default("-1").
		Doc("The same under the schema that has this id.")
)

func init() {
	const whyStrict = "A schema that lacks a field of the record, or would change a value, always fails the task; any other is used."
	subjects.NoEffect("latest.compatibility.strict", connect.Boolean, "true", whyStrict)
	subjects.NoEffect("id.compatibility.strict", connect.Boolean, "true", whyStrict)
	for _, name := range []string{"use.schema.guid", "use.latest.with.metadata"} {
		subjects.Refuse(name, connect.String, "", "Choose the schema with use.schema.id or use.latest.version.")
	}
	for _, name := range []string{"key.schema.id.serializer", "value.schema.id.serializer"} {
		subjects.Refuse(name, connect.Class, "io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer", "The id always goes before the payload.")
	}
	subjects.Refuse("context.name.strategy", connect.Class, "io.confluent.kafka.serializers.context.NullContextNameStrategy", "It names a Java class, and spoor runs no JVM. End schema.registry.url in /contexts/NAME.")
	subjects.Refuse("rule.executors", connect.List, "", "A schema's rules, such as the encryption of fields, are Java code.")
	subjects.Refuse("propagate.schema.tags", connect.Boolean, "false", "Tags serve a schema's rules, which are Java code. Tag the schemas in the registry.")
}

func parseStrategy(class string) (string, error) {
	switch name := strings.TrimPrefix(class, "io.confluent.kafka.serializers.subject."); name {
	case byTopic, byRecord, byTopicRecord:
		return name, nil
	}
	return "", fmt.Errorf("it must be %s, %s or %s; spoor cannot load a strategy written in Java", byTopic, byRecord, byTopicRecord)
}

type avroConverter struct{ apicurio bool }

func (avroConverter) Info() connect.Info {
	return connect.Info{Class: "io.confluent.connect.avro.AvroConverter", Version: connectVersion, Settings: avroSettings}
}

func (c avroConverter) NewConverter(cfg connect.Config, role connect.Role) (connect.EncoderPlanner, error) {
	client, err := registry.New(cfg)
	p := &avroPlanner{cfg: cfg, registry: client, strategy: valueSubjects.Get(cfg), suffix: "-value", opts: avroenc.Options{
		Bare: !metaData.Get(cfg), Scrub: scrubNames.Get(cfg), KeepNull: keepNull.Get(cfg), OptionalMapKeys: optionalMapKeys.Get(cfg),
		Apicurio: c.apicurio,
	}}
	if role == connect.RoleKey {
		p.strategy, p.suffix = keySubjects.Get(cfg), "-key"
	}
	return p.plan, err
}

type avroPlanner struct {
	cfg              connect.Config
	registry         *registry.Client
	opts             avroenc.Options
	strategy, suffix string
}

func (p *avroPlanner) plan(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error) {
	if schema == nil {
		return func([]byte, envelope.Value) ([]byte, error) { return nil, nil }, nil
	}
	subject := topic + p.suffix
	if name := avroenc.RecordName(schema, p.opts); p.strategy != byTopic {
		if name == "" {
			return nil, &connect.FatalError{Err: fmt.Errorf("%s needs a struct, and the records for %s have %s; use %s", p.strategy, topic, schema.Type, byTopic)}
		}
		if subject = name; p.strategy == byTopicRecord {
			subject = topic + "-" + name
		}
	}
	encode, err := p.planUnder(ctx, subject, schema)
	if err == nil {
		return encode, nil
	}
	err = fmt.Errorf("subject %s: %w", subject, err)
	if _, transient := errors.AsType[*connect.TransientError](err); !transient {
		// It would be the same for every row of the table.
		err = &connect.FatalError{Err: err}
	}
	return nil, err
}

func (p *avroPlanner) planUnder(ctx context.Context, subject string, schema *envelope.Schema) (envelope.Encoder, error) {
	text, err := avroenc.Schema(schema, p.opts)
	if err != nil {
		return nil, err
	}
	found, err := p.find(ctx, subject, sr.Schema{Schema: text})
	if err != nil {
		return nil, p.explain(ctx, err, subject, text)
	}
	if rules := found.SchemaRuleSet; rules != nil && len(rules.DomainRules) > 0 {
		return nil, fmt.Errorf("schema %d has rules, such as the encryption of fields, which spoor cannot run; use a version without them", found.ID)
	}
	definitions, err := p.registry.Definitions(ctx, found.Schema)
	if err != nil {
		return nil, err
	}
	encode, err := avroenc.Plan(schema, p.opts, registry.Head(found.ID), definitions...)
	if err != nil {
		return nil, fmt.Errorf("schema %d cannot hold the record: %w; register a version that can, and restart the task", found.ID, err)
	}
	return encode, nil
}

// find returns the schema to write under. The settings rank as in Confluent's serializer.
func (p *avroPlanner) find(ctx context.Context, subject string, own sr.Schema) (found sr.SubjectSchema, err error) {
	compared := ctx
	if normalize.Get(p.cfg) {
		compared = sr.WithParams(ctx, sr.Normalize)
	}
	err = p.registry.Ask(ctx, func(server *sr.Client) (err error) {
		switch id := int(useID.Get(p.cfg)); {
		case autoRegister.Get(p.cfg):
			found.Schema = own
			found.ID, err = server.RegisterSchema(compared, subject, own, -1, -1)
		case id >= 0:
			found.ID = id
			found.Schema, err = server.SchemaByID(sr.WithParams(ctx, sr.Subject(subject)), id)
		case useLatest.Get(p.cfg):
			found, err = server.SchemaByVersion(ctx, subject, -1)
		default:
			found, err = server.LookupSchema(compared, subject, own)
			found.Schema.Schema = own.Schema
		}
		return err
	})
	return found, err
}

// explain adds the columns that a refusal is about, and the cure.
func (p *avroPlanner) explain(ctx context.Context, err error, subject, text string) error {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return err
	}
	differences := func() string {
		var latest sr.SubjectSchema
		if p.registry.Ask(ctx, func(server *sr.Client) (err error) {
			latest, err = server.SchemaByVersion(ctx, subject, -1)
			return err
		}) != nil {
			return ""
		}
		older, _ := p.registry.Definitions(ctx, latest.Schema) // without them there are no differences to name
		if found := avroenc.Differences(older, text); len(found) > 0 {
			return fmt.Sprintf(" (since version %d, %s)", latest.Version, strings.Join(found, "; "))
		}
		return ""
	}
	switch refusal.StatusCode {
	case http.StatusConflict:
		return fmt.Errorf("the new schema is incompatible%s. Nothing is lost: relax the subject's compatibility level, and restart the task. In full, %w", differences(), err)
	case http.StatusNotFound:
		return fmt.Errorf("the schema is not registered%s. Register it or set %s=true, and restart the task. In full, %w", differences(), autoRegister.Name(), err)
	case http.StatusUnprocessableEntity:
		return fmt.Errorf("%w; if that is about a name, set schema.name.adjustment.mode=avro on the connector", err)
	}
	return err
}
