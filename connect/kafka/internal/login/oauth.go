package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/internal/tokens"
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
		source, err = grant{
			url: tokenURL.Get(cfg), id: cmp.Or(oauthID.Get(cfg), o["clientId"]), secret: cmp.Or(oauthSecret.Get(cfg), o["clientSecret"]),
			scope: cmp.Or(oauthScope.Get(cfg), o["scope"]),
		}.source(cfg, o)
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

func strimzi(cfg connect.Config, all options) (tokens.Source, error) {
	o := all.under("oauth.")
	for _, key := range []string{"refresh.token", "refresh.token.location", "password.grant.username", "client.assertion", "client.assertion.location"} {
		if o[key] != "" {
			return nil, fmt.Errorf("spoor does not support oauth.%s in %s; use oauth.client.secret or oauth.access.token.location", key, jaasConfig.Name())
		}
	}
	if token := o["access.token"]; token != "" {
		return func(context.Context) (string, error) { return token, nil }, nil
	}
	g := grant{url: o["token.endpoint.uri"], id: o["client.id"], secret: o["client.secret"], scope: o["scope"], audience: o["audience"]}
	if file := o["access.token.location"]; file != "" {
		g.url = "file:" + file
	}
	return g.source(cfg, o)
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

// A grant says where tokens come from: an endpoint, or a file.
type grant struct {
	url, id, secret, scope, audience string
}

// allowedURLs is Kafka's guard against a connector that has the worker send a
// file of its choice, as a token, to a broker of its choice.
const allowedURLs = "org.apache.kafka.sasl.oauthbearer.allowed.urls"

// source takes the ssl.* options of the login module for the endpoint.
func (g grant) source(cfg connect.Config, o options) (tokens.Source, error) {
	endpoint, err := url.Parse(g.url)
	if err != nil || !slices.Contains([]string{"https", "http", "file"}, endpoint.Scheme) {
		return nil, fmt.Errorf("set %s, or Strimzi's oauth.token.endpoint.uri, to an https:, http: or file: URL", tokenURL.Name())
	}
	list, restricted := jaas.Property(allowedURLs)
	if (restricted || endpoint.Scheme == "file") && !slices.Contains(strings.Split(list, ","), g.url) {
		return nil, fmt.Errorf("%s is not allowed as a source of tokens; list it in -D%s in KAFKA_OPTS", endpoint.Redacted(), allowedURLs)
	}
	if endpoint.Scheme == "file" {
		return func(context.Context) (string, error) { return readToken(cmp.Or(endpoint.Path, endpoint.Opaque)) }, nil
	}
	if g.id == "" || g.secret == "" {
		return nil, fmt.Errorf("%s needs the client's id and secret for the token endpoint", jaasConfig.Name())
	}
	if urlEncode.Get(cfg) {
		g.id, g.secret = url.QueryEscape(g.id), url.QueryEscape(g.secret)
	}
	tlsSettings, problems := javatls.Settings.Parse(o)
	if err := connect.Failure(problems); err != nil {
		return nil, fmt.Errorf("in %s: %w", jaasConfig.Name(), err)
	}
	secure, err := javatls.NewClient(tlsSettings)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", jaasConfig.Name(), err)
	}
	return tokens.Grant{URL: endpoint, ID: g.id, Secret: g.secret, Scope: g.scope, Audience: g.audience}.Source(&http.Client{
		Timeout:   connectTimeout.Get(cfg) + readTimeout.Get(cfg),
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure(endpoint.Hostname()), DisableKeepAlives: true},
	}), nil
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the OAuth token: %w", err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), nil
}
