package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/tokens"
)

// userOf gives nil without basic authentication.
func userOf(cfg connect.Config, address *url.URL) (*url.Userinfo, error) {
	switch basicSource.Get(cfg) {
	case "USER_INFO":
		name, password, ok := strings.Cut(userInfo.Get(cfg), ":")
		if !ok {
			return nil, fmt.Errorf("%s=USER_INFO needs %s, as USER:PASSWORD", basicSource.Name(), userInfo.Name())
		}
		return url.UserPassword(name, password), nil
	case "SASL_INHERIT":
		options, err := moduleOptions(cfg)
		if err == nil && options["username"] == "" {
			err = errors.New("there must be a login module with a username")
		}
		if err != nil {
			return nil, fmt.Errorf("%s=SASL_INHERIT needs %s beside it, or a JAAS file: %w", basicSource.Name(), jaasConfig.Name(), err)
		}
		return url.UserPassword(options["username"], options["password"]), nil
	}
	return address.User, nil
}

// moduleOptions are those of the login to Kafka.
func moduleOptions(cfg connect.Config) (map[string]string, error) {
	switch modules, err := jaas.Parse(jaasConfig.Get(cfg)); {
	case err != nil:
		return nil, err
	case len(modules) > 1:
		return nil, errors.New("there must be one login module")
	case len(modules) == 1:
		return modules[0].Options, nil
	}
	module, err := jaas.Entry("KafkaClient")
	return module.Options, err
}

// bearerOf gives no source without bearer authentication.
func bearerOf(cfg connect.Config) (_ tokens.Source, pool string, _ error) {
	switch pool = identityPool.Get(cfg); bearerSource.Get(cfg) {
	case "STATIC_TOKEN":
		if token.Get(cfg) == "" {
			return nil, "", fmt.Errorf("%s=STATIC_TOKEN needs %s", bearerSource.Name(), token.Name())
		}
		return tokens.Fixed(token.Get(cfg)), pool, nil
	case "OAUTHBEARER":
		endpoint, err := url.Parse(tokenURL.Get(cfg))
		if err != nil || endpoint.Host == "" || clientID.Get(cfg) == "" || clientSecret.Get(cfg) == "" {
			return nil, "", fmt.Errorf("%s=OAUTHBEARER needs %s, %s and %s", bearerSource.Name(), tokenURL.Name(), clientID.Name(), clientSecret.Name())
		}
		client, err := httpClient(cfg, endpoint.Hostname())
		if err != nil {
			return nil, "", err
		}
		return tokens.Grant{URL: endpoint, ID: clientID.Get(cfg), Secret: clientSecret.Get(cfg), Scope: scope.Get(cfg)}.Source(client), pool, nil
	case inheritOAuth:
		options, err := moduleOptions(cfg)
		if err != nil {
			return nil, "", fmt.Errorf("%s=%s needs %s beside it, or a JAAS file: %w", bearerSource.Name(), inheritOAuth, jaasConfig.Name(), err)
		}
		source, err := inheritedGrant(cfg, options)
		return source, cmp.Or(pool, options["extension_identityPoolId"]), err
	}
	return nil, "", nil
}

func inheritedGrant(cfg connect.Config, options map[string]string) (tokens.Source, error) {
	endpoint, err := tokens.AllowedURL(cmp.Or(tokenURL.Get(cfg), kafkaTokenURL.Get(cfg)))
	if err != nil && !errors.Is(err, tokens.ErrNoURL) {
		return nil, err
	}
	grant := tokens.Grant{
		URL: endpoint, ID: cmp.Or(clientID.Get(cfg), options["clientId"]), Secret: cmp.Or(clientSecret.Get(cfg), options["clientSecret"]),
		Scope: cmp.Or(scope.Get(cfg), options["scope"]),
	}
	if err != nil || endpoint.Host == "" || grant.ID == "" || grant.Secret == "" {
		return nil, fmt.Errorf("%s=%s needs %s beside it, and a login module with clientId and clientSecret", bearerSource.Name(), inheritOAuth, kafkaTokenURL.Name())
	}
	client, err := httpClient(cfg, endpoint.Hostname())
	if err != nil {
		return nil, err
	}
	for key := range options {
		if strings.HasPrefix(key, "ssl.") {
			secure, err := javatls.NewClientOf(options)
			if err != nil {
				return nil, fmt.Errorf("in %s: %w", jaasConfig.Name(), err)
			}
			client.Transport.(*http.Transport).TLSClientConfig = secure(endpoint.Hostname())
			break
		}
	}
	return grant.Source(client), nil
}
