package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tokens"
)

func newOAuth(cfg connect.Config, o options) (sasl.Mechanism, error) {
	var (
		source tokens.Source
		err    error
		prefix string // of the options that are SASL extensions
	)
	switch loginHandler.Get(cfg) {
	case kafkaHandler:
		prefix = "extension_"
		source, err = kafkaGrant(cfg, o)
	case strimziHandler:
		prefix = "oauth.sasl.extension."
		source, err = strimzi(cfg, o)
	default:
		prefix = "unsecuredLoginExtension_"
		source, err = unsigned(o)
	}
	if err != nil {
		return nil, err
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source(ctx)
		return oauth.Auth{Token: token, Extensions: o.under(prefix)}, err
	}), nil
}

func (o options) under(prefix string) options {
	found := options{}
	for key, value := range o {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// unsigned makes the tokens that a broker takes by default, which are for trials.
func unsigned(o options) (tokens.Source, error) {
	claims := map[string]any{}
	for name, value := range o.under("unsecuredLoginStringClaim_") {
		claims[name] = value
	}
	if len(claims) == 0 {
		return nil, fmt.Errorf("OAUTHBEARER needs %s, such as org.apache.kafka.common.security.oauthbearer.%s", loginHandler.Name(), kafkaHandler)
	}
	for name, value := range o.under("unsecuredLoginNumberClaim_") {
		claims[name] = json.Number(value)
	}
	for name, value := range o.under("unsecuredLoginListClaim_") {
		if value != "" {
			claims[name] = strings.Split(value[1:], value[:1])
		}
	}
	life, err := strconv.ParseInt(cmp.Or(o["unsecuredLoginLifetimeSeconds"], "3600"), 10, 32)
	if err != nil {
		return nil, errors.New("unsecuredLoginLifetimeSeconds must be a number")
	}
	return tokens.Cached(func(context.Context) (string, time.Time, error) {
		now := time.Now().Unix()
		claims["iat"], claims["exp"] = now, now+life
		payload, err := json.Marshal(claims)
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", time.Unix(now+life, 0), err
	}), nil
}
