package converters

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/uuid"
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

	idInPrefix = "PrefixSchemaIdSerializer"
	idInHeader = "HeaderSchemaIdSerializer"
)

var (
	avroSettings = new(connect.Settings).Include(registry.Settings)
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
	useGUID     = connect.Declare(subjects, "use.schema.guid", connect.String, parseGUID).Doc("The same under the schema that has this GUID.")
	useMetadata = connect.Declare(subjects, "use.latest.with.metadata", connect.String, parsePairs).
			Doc("The same under the latest version whose metadata has these properties, as `KEY=VALUE` with commas between. `'` quotes a pair.")
	guidInHeader = [...]*connect.Setting[bool]{
		connect.RoleKey: connect.Declare(subjects, "key.schema.id.serializer", connect.Class, parseIDSerializer).Default(idInPrefix).
			Doc("`" + idInPrefix + "` puts the schema's id before a key, and `" + idInHeader + "` its GUID in the header `__key_schema_id`."),
		connect.RoleValue: connect.Declare(subjects, "value.schema.id.serializer", connect.Class, parseIDSerializer).Default(idInPrefix).
			Doc("The same for values, and `__value_schema_id`."),
	}
)

func init() {
	avroSettings.Include(avroDataSettings) // which is whole only now
	const whyStrict = "A schema that lacks a field of the record, or would change a value, always fails the task; any other is used."
	subjects.NoEffect("latest.compatibility.strict", connect.Boolean, "true", whyStrict)
	subjects.NoEffect("id.compatibility.strict", connect.Boolean, "true", whyStrict)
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

func parseIDSerializer(class string) (inHeader bool, _ error) {
	switch name := strings.TrimPrefix(class, "io.confluent.kafka.serializers.schema.id."); name {
	case idInPrefix, idInHeader:
		return name == idInHeader, nil
	}
	return false, fmt.Errorf("it must be %s or %s; spoor cannot load a serializer written in Java", idInPrefix, idInHeader)
}

func parseGUID(text string) (uuid.UUID, error) {
	if text == "" {
		return uuid.Nil, nil
	}
	return uuid.Parse(text)
}

func parsePairs(text string) (pairs [][2]string, _ error) {
	listItem := regexp.MustCompile(`'(?:[^']|'')*'|[^,]+`)
	for _, item := range listItem.FindAllString(text, -1) {
		if len(item) > 1 && item[0] == '\'' && item[len(item)-1] == '\'' {
			item = strings.ReplaceAll(item[1:len(item)-1], "''", "'")
		}
		key, value, ok := strings.Cut(item, "=")
		if !ok {
			return nil, errors.New("write it as KEY=VALUE, with commas between")
		}
		pairs = append(pairs, [2]string{key, value})
	}
	return pairs, nil
}

type avroConverter struct{}

func (avroConverter) Info() connect.Info {
	return connect.Info{Class: "io.confluent.connect.avro.AvroConverter", Version: connectVersion, Settings: avroSettings}
}

func (avroConverter) NewConverter(cfg connect.Config, role connect.Role) (connect.EncoderPlanner, error) {
	client, err := registry.New(cfg)
	p := &avroPlanner{avroTarget: avroTarget{client, role, guidInHeader[role].Get(cfg)}, cfg: cfg, strategy: valueSubjects.Get(cfg), opts: avroOptions(cfg)}
	if role == connect.RoleKey {
		p.strategy = keySubjects.Get(cfg)
	}
	return p.plan, err
}

type avroPlanner struct {
	avroTarget
	cfg      connect.Config
	opts     avroenc.Options
	strategy string
}

func (p *avroPlanner) plan(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error) {
	if schema == nil {
		return encodeNull, nil
	}
	subject := topic + roleSuffix[p.role]
	if name := avroenc.RecordName(schema, p.opts); p.strategy != byTopic {
		if name == "" {
			return nil, needsStruct(p.strategy, topic, schema, byTopic)
		}
		if subject = name; p.strategy == byTopicRecord {
			subject = topic + "-" + name
		}
	}
	encode, err := p.planUnder(ctx, subject, schema)
	if err != nil {
		return nil, forAllRows(fmt.Errorf("subject %s: %w", subject, err))
	}
	return encode, nil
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
	ref := registry.Ref{ID: int64(found.ID)}
	if p.inHeaders {
		if ref.GUID, err = p.registry.GUID(ctx, subject, found.ID); err != nil {
			return nil, err
		}
	}
	return p.avroTarget.plan(ctx, schema, p.opts, ref, definitions)
}

// find returns the schema to write under. The settings rank as in Confluent's serializer.
func (p *avroPlanner) find(ctx context.Context, subject string, own sr.Schema) (found sr.SubjectSchema, err error) {
	compared := ctx
	if normalize.Get(p.cfg) {
		compared = sr.WithParams(ctx, sr.Normalize)
	}
	id, guid := int(useID.Get(p.cfg)), useGUID.Get(p.cfg)
	if pairs := useMetadata.Get(p.cfg); pairs != nil && !autoRegister.Get(p.cfg) && id < 0 && guid == uuid.Nil {
		return p.registry.LatestWith(ctx, subject, pairs)
	}
	err = p.registry.Ask(ctx, func(server *sr.Client) (err error) {
		switch {
		case autoRegister.Get(p.cfg):
			found.Schema = own
			found.ID, err = server.RegisterSchema(compared, subject, own, -1, -1)
		case id >= 0:
			found.ID = id
			found.Schema, err = server.SchemaByID(sr.WithParams(ctx, sr.Subject(subject)), id)
		case guid != uuid.Nil:
			if found, err = server.SchemaByGUID(ctx, guid.String()); err == nil {
				found, err = server.LookupSchema(ctx, subject, found.Schema) // its id depends on the subject's context
			}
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
