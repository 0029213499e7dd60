package login

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

// Settings declares the sasl.* keys.
var Settings = new(connect.Settings).Group("SASL")

// The classes whose work is built in, without their packages.
const (
	kafkaHandler     = "OAuthBearerLoginCallbackHandler"
	unsecuredHandler = "OAuthBearerUnsecuredLoginCallbackHandler"
	strimziHandler   = "JaasClientOauthLoginCallbackHandler"
	iamOAuthHandler  = "IAMOAuthBearerLoginCallbackHandler"
	bearerRetriever  = "JwtBearerJwtRetriever"
)

var (
	mechanism = Settings.Enum("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", "AWS_MSK_IAM").Default("GSSAPI").
			Doc("How to log in under `SASL_PLAINTEXT` and `SASL_SSL`.")
	jaasConfig = connect.Declare(Settings, "sasl.jaas.config", connect.Password, parseModule).
			Doc("The login module and its options. By default, the entry `KafkaClient` of the file that `-Djava.security.auth.login.config` names.")
	loginHandler = class("sasl.login.callback.handler.class", kafkaHandler, unsecuredHandler, strimziHandler, iamOAuthHandler).
			Doc("Where an OAuth token comes from: Kafka's `" + kafkaHandler + "`, Strimzi's `" + strimziHandler + "` or Amazon's `" + iamOAuthHandler + "`. Without one, the token is unsigned.")
	_ = class("sasl.client.callback.handler.class", "IAMClientCallbackHandler", iamOAuthHandler, "SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler", "KerberosClientCallbackHandler").
		Doc("Amazon's `IAMClientCallbackHandler`, or one of Kafka's defaults. The mechanism implies it.")
	serviceName = Settings.String("sasl.kerberos.service.name").Doc("The first part of the brokers' Kerberos principal, unless the login module has `serviceName`.")

	tokenURL = Settings.String("sasl.oauthbearer.token.endpoint.url").
			Doc("Where the client's id and secret are exchanged for a token, or a `file:` that holds one.")
	oauthID     = Settings.String("sasl.oauthbearer.client.credentials.client.id").Doc("The client's id, in place of the login module's `clientId`.")
	oauthSecret = Settings.Password("sasl.oauthbearer.client.credentials.client.secret").Doc("Its secret, in place of `clientSecret`.")
	oauthScope  = Settings.String("sasl.oauthbearer.scope").Doc("The scope to ask for, in place of `scope`.")
	urlEncode   = Settings.Bool("sasl.oauthbearer.header.urlencode").Default("false").Doc("Whether the id and the secret are URL-encoded in the request's header.")
	retriever   = class("sasl.oauthbearer.jwt.retriever.class", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever", bearerRetriever).
			Doc("Kafka's `" + bearerRetriever + "` exchanges an assertion for a token. With `DefaultJwtRetriever`, `ClientCredentialsJwtRetriever` or `FileJwtRetriever`, the URL decides.")
	connectTimeout = Settings.Millis("sasl.login.connect.timeout.ms", connect.Int, 1).Default("10000").Doc("With the next, how long the token endpoint may take.")
	readTimeout    = Settings.Millis("sasl.login.read.timeout.ms", connect.Int, 1).Default("10000").Doc("With the previous, how long the token endpoint may take.")
)

func init() {
	const (
		whyTickets = "Each connection gets its ticket afresh."
		whyBroker  = "Only the broker checks a token."
	)
	Settings.Refuse("sasl.login.class", connect.Class, "", "It names a Java class, which spoor cannot load; remove it.")
	Settings.NoEffect("sasl.kerberos.kinit.cmd", connect.String, "/usr/bin/kinit", "spoor runs no program; keep a ticket cache fresh by other means, or use a keytab.")
	Settings.NoEffect("sasl.kerberos.ticket.renew.<setting>", connect.String, "", whyTickets)
	Settings.NoEffect("sasl.kerberos.min.time.before.relogin", connect.Long, "60000", whyTickets)
	Settings.NoEffect("sasl.login.refresh.<setting>", connect.String, "", "A token serves new connections for four fifths of its life.")
	Settings.NoEffect("sasl.login.retry.<setting>", connect.String, "", "A login that fails is tried again each second.")
	Settings.NoEffect("sasl.oauthbearer.jwks.<setting>", connect.String, "", whyBroker)
	Settings.NoEffect("sasl.oauthbearer.expected.<setting>", connect.String, "", whyBroker)
	Settings.NoEffect("sasl.oauthbearer.allow.unverified.<setting>", connect.String, "", whyBroker)
	Settings.NoEffect("sasl.oauthbearer.<claim>.claim.name", connect.String, "", whyBroker)
	Settings.NoEffect("sasl.oauthbearer.clock.skew.seconds", connect.Int, "30", whyBroker)
	Settings.NoEffect("sasl.oauthbearer.jwt.validator.class", connect.Class, "", whyBroker)
}

// class declares a Java class, which must be one of known, and gives its last name.
func class(name string, known ...string) *connect.Setting[string] {
	return connect.Declare(Settings, name, connect.Class, func(text string) (string, error) {
		if short := (jaas.Module{Class: text}).Name(); slices.Contains(known, short) {
			return short, nil
		}
		return "", fmt.Errorf("spoor cannot load a Java class; it does the work of %s", strings.Join(known, ", "))
	})
}

// parseModule gives the zero module for a blank text.
func parseModule(text string) (jaas.Module, error) {
	modules, err := jaas.Parse(text)
	switch {
	case err != nil:
		return jaas.Module{}, fmt.Errorf(`%w; write it as LoginModule required name="value" ...;`, err)
	case len(modules) > 1:
		return jaas.Module{}, errors.New("it must have one login module")
	case len(modules) == 0:
		return jaas.Module{}, nil
	}
	return modules[0], nil
}
