package registry

import (
	"math"

	"github.com/spoorcdc/spoor/connect"
)

// Settings are those of Confluent's client for a schema registry.
var Settings = new(connect.Settings)

const inheritOAuth = "SASL_OAUTHBEARER_INHERIT"

var (
	group = Settings.Group("Schema registry")

	urls = group.List("schema.registry.url").
		Doc("The registry's URLs. When one does not answer, the next is asked.")
	connectTimeout = group.Millis("http.connect.timeout.ms", connect.Int, 1).Default("60000").Doc("How long to wait for a connection.")
	readTimeout    = group.Millis("http.read.timeout.ms", connect.Int, 1).Default("60000").Doc("How long to wait for an answer.")
	headers        = group.Password("request.header.<name>").Doc("A header for every request.")
	proxyHost      = group.String("proxy.host").Doc("An HTTP proxy to go through.")
	proxyPort      = group.Int("proxy.port", connect.Int, -1, math.MaxUint16).Default("-1").Doc("Its port.")
	tlsKeys        = group.Password("schema.registry.ssl.<setting>").Doc("One of the `ssl.*` settings of a Kafka client, for the registry and its token endpoint.")

	basicSource = group.Enum("basic.auth.credentials.source", "URL", "USER_INFO", "SASL_INHERIT").Default("URL").
			Doc("Where a user and a password come from: the URL, `basic.auth.user.info`, or `sasl.jaas.config`.")
	jaasConfig = group.Password("sasl.jaas.config").
			Doc("Under `SASL_INHERIT`, a login module with `username` and `password`; under `" + inheritOAuth + "`, one with `clientId` and `clientSecret`. By default, the entry `KafkaClient` of the JAAS file.")
	userInfo = group.Password("basic.auth.user.info").Formerly("schema.registry.basic.auth.user.info").Doc("`USER:PASSWORD`.")

	bearerSource = group.Enum("bearer.auth.credentials.source", "STATIC_TOKEN", "OAUTHBEARER", inheritOAuth).
			RefuseValue("CUSTOM", "It names a Java class, and spoor runs no JVM.").
			Doc("Where a bearer token comes from: `bearer.auth.token`, or OAuth's client credentials grant. `" + inheritOAuth + "` takes from Kafka's settings what the `bearer.auth.*` ones lack.")
	kafkaTokenURL = group.String("sasl.oauthbearer.token.endpoint.url").Doc("The token endpoint that is inherited.")
	token         = group.Password("bearer.auth.token").Doc("The token under `STATIC_TOKEN`.")
	tokenURL      = group.String("bearer.auth.issuer.endpoint.url").Doc("The token endpoint under `OAUTHBEARER`.")
	clientID      = group.String("bearer.auth.client.id").Doc("The client's id there.")
	clientSecret  = group.Password("bearer.auth.client.secret").Doc("Its secret.")
	scope         = group.String("bearer.auth.scope").Doc("The scope to ask for.")
	cluster       = group.String("bearer.auth.logical.cluster").Doc("Sent with a token, as the header `target-sr-cluster`.")
	identityPool  = group.String("bearer.auth.identity.pool.id").Doc("Sent with a token, as the header `Confluent-Identity-Pool-Id`.")
)

func init() {
	const whyWaited, whyCached = "A registry that is away is waited for.", "A schema is asked for once, for as long as it is in use."
	for _, name := range []string{"max.retries", "retries.wait.ms", "retries.max.wait.ms"} {
		group.NoEffect(name, connect.Int, "", whyWaited)
	}
	for _, name := range []string{"max.schemas.per.subject", "latest.cache.size", "latest.cache.ttl.sec", "missing.cache.size",
		"missing.id.cache.ttl.sec", "missing.schema.cache.ttl.sec", "missing.version.cache.ttl.sec"} {
		group.NoEffect(name, connect.Int, "", whyCached)
	}
	for _, name := range []string{"scope.claim.name", "sub.claim.name", "cache.expiry.buffer.seconds"} {
		group.NoEffect("bearer.auth."+name, connect.String, "", "A token is passed on unread, and renewed before it expires.")
	}
	group.NoEffect("schema.registry.url.randomize", connect.Boolean, "false", "The URLs are tried in their order.")
	group.NoEffect("use.apache.http.client", connect.Boolean, "false", "It chooses among Java's clients.")
}
