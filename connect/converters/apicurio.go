package converters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

const (
	topicID           = "TopicIdStrategy"
	simpleTopicID     = "SimpleTopicIdStrategy"
	recordID          = "RecordIdStrategy"
	topicRecordID     = "TopicRecordIdStrategy"
	qualifiedRecordID = "QualifiedRecordIdStrategy"
)

var (
	apicurioSettings = new(connect.Settings)
	apicurio         = apicurioSettings.Group("Apicurio Registry")

	apicurioURL = apicurio.String("apicurio.registry.url").Required().
			Doc("The registry's own API, ending in `/apis/registry/v2` or `v3`. That chooses the defaults of the same version of Apicurio's converter.")
	idInHeaders = apicurio.Bool("apicurio.registry.headers.enabled").
			Doc("Puts the schema's id in a header, and not before the payload. By default, true with `v2` and false with `v3`.")
	artifactStrategy = connect.Declare(apicurio, "apicurio.registry.artifact-resolver-strategy", connect.Class, parseArtifactStrategy).Default(topicID).
				Doc("Names the artifact: `TopicIdStrategy` (`TOPIC-key`), `SimpleTopicIdStrategy`, `RecordIdStrategy`, `TopicRecordIdStrategy` or `QualifiedRecordIdStrategy`.")
	artifactGroup     = apicurio.String("apicurio.registry.artifact.group-id").Doc("The artifacts' group, in place of the strategy's.")
	artifactID        = apicurio.String("apicurio.registry.artifact.artifact-id").Doc("The one artifact, in place of the strategy's.")
	artifactVersion   = apicurio.String("apicurio.registry.artifact.version").Doc("The version to write under, or to register.")
	apicurioRegisters = apicurio.Bool("apicurio.registry.auto-register").Formerly("apicurio.registry.auto.register").Default("false").
				Doc("As `auto.register.schemas`.")
	findLatest = apicurio.Bool("apicurio.registry.find-latest").Formerly("apicurio.registry.find.latest").Default("false").
			Doc("As `use.latest.version`.")
)

func init() {
	apicurioSettings.Include(registry.ApicurioSettings).Include(avroDataSettings)
	for _, store := range []string{"truststore", "keystore"} {
		apicurio.NoEffect("apicurio.registry.tls."+store+".type", connect.String, "JKS", "A store's format is told from its content.")
	}
	apicurio.Refuse("apicurio.registry.tls.trust-all", connect.Boolean, "false",
		"Anyone on the way could then read the login and choose the schemas. Put the registry's certificate in `apicurio.registry.tls.certificates`.")
	apicurio.NoEffect("apicurio.registry.artifact.schema.location", connect.String, "", "A record has its own schema.")
	for _, name := range []string{"check-period-ms", "retry-count", "retry-backoff-ms"} {
		apicurio.NoEffect("apicurio.registry."+name, connect.Long, "", "A schema is asked for once, and a registry that is away is waited for.")
	}
}

func parseArtifactStrategy(class string) (string, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(class, "io.apicurio.registry.serde.strategy."), "io.apicurio.registry.serde.avro.strategy.")
	switch name {
	case topicID, simpleTopicID, recordID, topicRecordID, qualifiedRecordID:
		return name, nil
	}
	return "", errors.New("it must be one of Apicurio's own strategies; spoor cannot load one written in Java")
}

// apicurioConverter shares the client's settings with Confluent's, under other names.
type apicurioConverter struct{}

func (apicurioConverter) Info() connect.Info {
	return connect.Info{Class: "io.apicurio.registry.utils.converter.AvroConverter", Version: connectVersion, Settings: apicurioSettings}
}

func (apicurioConverter) NewConverter(cfg connect.Config, role connect.Role) (connect.EncoderPlanner, error) {
	client, err := apicurioClient(cfg)
	p := &apicurioPlanner{cfg: cfg, registry: client, role: role, opts: avroOptions(cfg)}
	p.opts.Apicurio = true
	p.inHeaders = idInHeaders.Get(cfg) || !idInHeaders.IsSet(cfg) && registry.ApicurioVersion(apicurioURL.Get(cfg)) == "2"
	return p.plan, err
}

type apicurioPlanner struct {
	cfg       connect.Config
	registry  *registry.Client
	role      connect.Role
	opts      avroenc.Options
	inHeaders bool
}

func (p *apicurioPlanner) plan(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error) {
	if schema == nil {
		return encodeNull, nil
	}
	artifact, err := p.artifact(topic, schema)
	if err != nil {
		return nil, err
	}
	encode, err := p.planUnder(ctx, artifact, schema)
	if err != nil {
		return nil, forAllRows(fmt.Errorf("%s: %w", artifact, err))
	}
	return encode, nil
}

func (p *apicurioPlanner) artifact(topic string, schema *envelope.Schema) (a registry.Artifact, _ error) {
	strategy, record := artifactStrategy.Get(p.cfg), avroenc.RecordName(schema, p.opts)
	dot := strings.LastIndexByte(record, '.')
	switch namespace, name := record[:max(dot, 0)], record[dot+1:]; {
	case strategy == topicID:
		a.ID = topic + roleSuffix[p.role]
	case strategy == simpleTopicID:
		a.ID = topic
	case record == "":
		return a, needsStruct(strategy, topic, schema, topicID)
	case strategy == recordID:
		a.Group, a.ID = namespace, name
	case strategy == topicRecordID:
		a.Group, a.ID = namespace, topic+"-"+name
	default:
		a.ID = record
	}
	return registry.Artifact{Group: cmp.Or(artifactGroup.Get(p.cfg), a.Group), ID: cmp.Or(artifactID.Get(p.cfg), a.ID), Version: artifactVersion.Get(p.cfg)}, nil
}

func (p *apicurioPlanner) planUnder(ctx context.Context, a registry.Artifact, schema *envelope.Schema) (envelope.Encoder, error) {
	text, err := avroenc.Schema(schema, p.opts)
	if err != nil {
		return nil, err
	}
	ref, definitions, err := p.find(ctx, a, text)
	refusal, refused := errors.AsType[*sr.ResponseError](err)
	switch {
	case errors.Is(err, registry.ErrNoVersion), registry.IsNotFound(err) && !apicurioRegisters.Get(p.cfg):
		return nil, fmt.Errorf("the schema is not registered. Register it or set %s=true, and restart the task. In full, %w", apicurioRegisters.Name(), err)
	case refused && (refusal.StatusCode == http.StatusConflict || refusal.StatusCode == http.StatusBadRequest):
		return nil, fmt.Errorf("the new schema is refused. Nothing is lost: if that is by one of the artifact's rules, relax it, and restart the task. In full, %w", err)
	case err != nil:
		return nil, err
	}
	return avroTarget{p.registry, p.role, p.inHeaders}.plan(ctx, schema, p.opts, ref, definitions)
}

// find returns the schema to write under. The settings rank as in Apicurio's resolver.
func (p *apicurioPlanner) find(ctx context.Context, a registry.Artifact, own string) (ref registry.Ref, definitions []string, err error) {
	switch definitions = []string{own}; {
	case apicurioRegisters.Get(p.cfg):
		ref, err = p.registry.CreateVersion(ctx, a, own)
	case findLatest.Get(p.cfg) || a.Version != "":
		if ref, err = p.registry.Version(ctx, a); err == nil {
			definitions, err = p.registry.Fetch(ctx, ref)
		}
	default:
		ref, err = p.registry.FindVersion(ctx, a, own)
	}
	return ref, definitions, err
}
