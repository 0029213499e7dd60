package converters

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/spoorcdc/spoor/connect"
)

var (
	apicurioSettings = new(connect.Settings).Include(avroDataSettings)
	apicurio         = apicurioSettings.Group("Apicurio Registry")

	apicurioURL = apicurio.String("apicurio.registry.url").Required().
			Doc("The registry's own API, ending in `/apis/registry/v2` or `v3`. spoor calls the Confluent-compatible one beside it, `/apis/ccompat/v7`.")
	asConfluent = apicurio.Bool("apicurio.registry.as-confluent").
			Doc("Must be true with `v2`, whose own wire format spoor does not write.")
	idInHeaders = apicurio.Bool("apicurio.registry.headers.enabled").
			Doc("Must be false, as it is by default with `v3`.")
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
	const whyDefaultGroup = "The Confluent-compatible API has only the default group, and names an artifact after its topic."
	apicurio.Refuse("apicurio.registry.use-id", connect.String, "contentId", "Remove it: the ids are those of the Confluent-compatible API, which gives global ones only in its legacy mode.")
	apicurio.Refuse("apicurio.registry.artifact-resolver-strategy", connect.Class, "io.apicurio.registry.serde.strategy.TopicIdStrategy", whyDefaultGroup)
	apicurio.Refuse("apicurio.registry.artifact.<setting>", connect.String, "", whyDefaultGroup)
	apicurio.Refuse("apicurio.registry.id-handler", connect.Class, "io.apicurio.registry.serde.Default4ByteIdHandler", "Set apicurio.registry.as-confluent=true in its place.")
	apicurio.Refuse("apicurio.registry.avro.encoding", connect.String, "BINARY", "Use JsonConverter for JSON.")
	for _, name := range []string{"check-period-ms", "retry-count", "retry-backoff-ms"} {
		apicurio.NoEffect("apicurio.registry."+name, connect.Long, "", "A schema is asked for once, and a registry that is away is waited for.")
	}
}

// apicurioConverter is Confluent's under other settings.
type apicurioConverter struct{}

func (apicurioConverter) Info() connect.Info {
	return connect.Info{Class: "io.apicurio.registry.utils.converter.AvroConverter", Version: connectVersion, Settings: apicurioSettings}
}

var apicurioAPI = regexp.MustCompile(`^(.*)/apis/registry/v([23])/?$`)

func (apicurioConverter) NewConverter(cfg connect.Config, role connect.Role) (connect.EncoderPlanner, error) {
	confluent, err := asConfluents(cfg)
	if err != nil {
		return nil, err
	}
	return avroConverter{apicurio: true}.NewConverter(confluent, role)
}

// asConfluents gives the settings under which Confluent's converter does the same.
func asConfluents(cfg connect.Config) (connect.Config, error) {
	api := apicurioAPI.FindStringSubmatch(apicurioURL.Get(cfg))
	switch {
	case api == nil:
		return cfg, fmt.Errorf("%s must end in /apis/registry/v2 or /apis/registry/v3", apicurioURL.Name())
	case idInHeaders.Get(cfg), api[2] == "2" && (!asConfluent.Get(cfg) || !idInHeaders.IsSet(cfg)):
		return cfg, errors.New("spoor writes only Confluent's wire format; if the consumers read that, set " + asConfluent.Name() + "=true and " + idInHeaders.Name() + "=false")
	}
	keys := map[string]string{
		"schema.registry.url": api[1] + "/apis/ccompat/v7",
		autoRegister.Name():   strconv.FormatBool(apicurioRegisters.Get(cfg)), useLatest.Name(): strconv.FormatBool(findLatest.Get(cfg)),
	}
	for key, value := range cfg.Raw() {
		if avroDataSettings.Declares(key) {
			keys[key] = value
		}
	}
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
	confluent, problems := avroSettings.Parse(keys)
	return confluent, connect.Failure(problems)
}
