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
	apicurioUser = apicurio.String("apicurio.registry.auth.username").Formerly("apicurio.auth.username").Doc("A user for basic authentication.")
	apicurioPass = apicurio.Password("apicurio.registry.auth.password").Formerly("apicurio.auth.password").Doc("The password.")

	// apicurioTwins are the settings that Confluent's client has under another name.
	apicurioTwins = map[string]*connect.Setting[string]{
		"bearer.auth.issuer.endpoint.url": apicurio.String("apicurio.registry.auth.service.token.endpoint").Formerly("apicurio.auth.service.token.endpoint").Doc("OAuth's token endpoint."),
		"bearer.auth.client.id":           apicurio.String("apicurio.registry.auth.client.id").Formerly("apicurio.auth.client.id").Doc("The client's id there."),
		"bearer.auth.client.secret":       apicurio.Password("apicurio.registry.auth.client.secret").Formerly("apicurio.auth.client.secret").Doc("Its secret."),
		"bearer.auth.scope":               apicurio.String("apicurio.registry.auth.client.scope").Formerly("apicurio.auth.client.scope").Doc("The scope to ask for."),
	}
	apicurioTLS = apicurio.Password("apicurio.registry.request.ssl.<setting>").Doc("One of the `ssl.*` settings of a Kafka client.")
)

func init() {
	apicurioSettings.Include(registry.ApicurioSettings).Include(avroDataSettings)
	apicurio.NoEffect("apicurio.registry.artifact.schema.location", connect.String, "", "Apicurio's converter ignores it too, as a record has its schema.")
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

func apicurioClient(cfg connect.Config) (*registry.Client, error) {
	if registry.ApicurioVersion(apicurioURL.Get(cfg)) == "" {
		return nil, fmt.Errorf("%s must end in /apis/registry/v2 or /apis/registry/v3", apicurioURL.Name())
	}
	keys := map[string]string{"schema.registry.url": apicurioURL.Get(cfg)}
	if apicurioUser.Get(cfg) != "" {
		keys["basic.auth.credentials.source"], keys["basic.auth.user.info"] = "USER_INFO", apicurioUser.Get(cfg)+":"+apicurioPass.Get(cfg)
	}
	for key, twin := range apicurioTwins {
		if twin.Get(cfg) != "" {
			keys[key], keys["bearer.auth.credentials.source"] = twin.Get(cfg), "OAUTHBEARER"
		}
	}
	for _, m := range apicurioTLS.Members(cfg) {
		keys["schema.registry.ssl."+m.Parts[0]] = m.Value
	}
	connection, problems := registry.Settings.Parse(keys)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	return registry.NewApicurio(connection, cfg)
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
		return nil, &connect.FatalError{Err: err}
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
		return a, fmt.Errorf("%s needs a struct, and the records for %s have %s; use %s", strategy, topic, schema.Type, topicID)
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
