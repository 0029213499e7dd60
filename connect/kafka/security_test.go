package kafka

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
)

func TestUnfitSecuritySettingsAreNamed(t *testing.T) {
	const jaas, oauth = "sasl.jaas.config", "OAuthBearerLoginModule required clientId=a clientSecret=s3cret;"
	t.Setenv("KAFKA_OPTS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=https://127.0.0.1/allowed")
	for want, given := range map[string]props{
		"closing quote":                {jaas: `PlainLoginModule required password="s3cret;`},
		"one login module":             {jaas: "a required; b required;"},
		"needs Krb5LoginModule":        {"sasl.mechanism": ""},
		"needs PlainLoginModule":       {jaas: "com.example.Mine required password=s3cret;"},
		"a username and a password":    {jaas: "PlainLoginModule required password=s3cret;"},
		"cannot load a Java class":     {"sasl.login.callback.handler.class": "com.example.Mine"},
		"sasl.kerberos.service.name":   {"sasl.mechanism": "GSSAPI", jaas: "Krb5LoginModule required;"},
		"needs sasl.login.callback":    {"sasl.mechanism": "OAUTHBEARER", jaas: oauth},
		"is not a region":              {"sasl.mechanism": "AWS_MSK_IAM", jaas: `IAMLoginModule required awsStsRegion="eu west";`},
		"TLSv1.2 or TLSv1.3":           {"ssl.enabled.protocols": "TLSv1.1"},
		"no suite that spoor offers":   {"ssl.cipher.suites": "TLS_RSA_WITH_RC4_128_SHA"},
		"or neither":                   {"ssl.keystore.key": "s3cret"},
		"read ssl.truststore.certific": {"ssl.truststore.certificates": "s3cret"},
		"is not a regular file":        {"ssl.keystore.location": t.TempDir()},
		"is not allowed as a source": {
			"sasl.mechanism": "OAUTHBEARER", jaas: oauth, "sasl.login.callback.handler.class": "OAuthBearerLoginCallbackHandler",
			"sasl.oauthbearer.token.endpoint.url": "https://a:s3cret@127.0.0.1/other",
		},
	} {
		all := props{"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", jaas: "PlainLoginModule required username=a password=s3cret;"}
		maps.Copy(all, given)
		opts, problems := Options(Producer, all)
		if got := fmt.Sprint(connect.Failure(problems)); opts != nil || !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
