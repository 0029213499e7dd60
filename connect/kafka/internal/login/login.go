// Package login turns Kafka's sasl.* settings into a SASL mechanism.
package login

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

// options are those of a login module.
type options map[string]string

func (o options) is(key string) bool { return strings.EqualFold(o[key], "true") }

// New reads the files that cfg names, and asks no server until a login.
func New(cfg connect.Config) (sasl.Mechanism, error) {
	name, module := mechanism.Get(cfg), jaasConfig.Get(cfg)
	if module.Class == "" {
		var err error
		if module, err = jaas.Entry("KafkaClient"); err != nil {
			return nil, fmt.Errorf("%s is not set, and %w", jaasConfig.Name(), err)
		}
	}
	switch kind := module.Name(); {
	case name == "GSSAPI" && kind == "Krb5LoginModule":
		return newKerberos(cfg, module.Options)
	// MSK takes the same signature in either mechanism, on the same port.
	case name == "AWS_MSK_IAM" && kind == "IAMLoginModule", name == "OAUTHBEARER" && loginHandler.Get(cfg) == iamOAuthHandler:
		return newIAM(module.Options)
	case name == "OAUTHBEARER" && kind == "OAuthBearerLoginModule":
		return newOAuth(cfg, module.Options)
	// Java takes either module for either mechanism.
	case (name == "PLAIN" || strings.HasPrefix(name, "SCRAM")) && (kind == "PlainLoginModule" || kind == "ScramLoginModule"):
		return newPassword(cfg, module.Options)
	}
	needed := map[string]string{"PLAIN": "Plain", "SCRAM": "Scram", "OAUTHBEARER": "OAuthBearer", "GSSAPI": "Krb5", "AWS_MSK_IAM": "IAM"}
	family, _, _ := strings.Cut(name, "-")
	return nil, fmt.Errorf("%s is %s, which needs %sLoginModule in %s; spoor cannot load any other", mechanism.Name(), name, needed[family], jaasConfig.Name())
}

func newPassword(cfg connect.Config, o options) (sasl.Mechanism, error) {
	user, password := o["username"], o["password"]
	if user == "" || password == "" {
		return nil, fmt.Errorf("%s needs a username and a password", jaasConfig.Name())
	}
	salted := scram.Auth{User: user, Pass: password, IsToken: o.is("tokenauth")}
	switch mechanism.Get(cfg) {
	case "SCRAM-SHA-256":
		return salted.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return salted.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}
