package login

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
	"github.com/spoorcdc/spoor/connect/tokens"
)

// bearerGrant is of RFC 7523.
const bearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

type form = map[string]tokens.Source

// kafkaGrant ranks the settings as Kafka's retrievers do.
func kafkaGrant(cfg connect.Config, o options) (tokens.Source, error) {
	endpoint, err := allowed(tokenURL.Get(cfg))
	if err != nil {
		return nil, err
	}
	isBearer := retriever.Get(cfg) == bearerRetriever
	if endpoint.Scheme == "file" && isBearer {
		return nil, fmt.Errorf("%s needs an endpoint in %s; put an assertion's file in %s", bearerRetriever, tokenURL.Name(), assertionFile.Name())
	} else if endpoint.Scheme == "file" {
		return fileAt(endpoint), nil
	}
	g := tokens.Grant{URL: endpoint, Scope: cmp.Or(oauthScope.Get(cfg), o["scope"])}
	id := cmp.Or(oauthID.Get(cfg), o["clientId"])
	if !isBearer && assertionFile.Get(cfg) == "" && issuer.Get(cfg) == "" {
		if g.ID, g.Secret = id, cmp.Or(oauthSecret.Get(cfg), o["clientSecret"]); g.ID == "" || g.Secret == "" {
			return nil, fmt.Errorf("%s needs the client's id and secret for the token endpoint; for an assertion, set %s or %s", jaasConfig.Name(), assertionFile.Name(), issuer.Name())
		}
		return ask(cfg, o, g)
	}
	assertion, err := newAssertion(cfg)
	if err != nil {
		return nil, err
	}
	if g.Form = (form{"client_assertion_type": tokens.Fixed(tokens.AssertionType), "client_assertion": assertion}); isBearer {
		g.Form = form{"grant_type": tokens.Fixed(bearerGrant), "assertion": assertion}
	} else if id != "" {
		g.Form["client_id"] = tokens.Fixed(id)
	}
	return ask(cfg, o, g)
}

// strimzi ranks the options as Strimzi's handler does.
func strimzi(cfg connect.Config, all options) (tokens.Source, error) {
	o := all.under("oauth.")
	if token, err := o.textOrFile("access.token"); token != nil || err != nil {
		return token, err
	}
	endpoint, err := allowed(o["token.endpoint.uri"])
	if err != nil {
		return nil, err
	} else if endpoint.Scheme == "file" {
		return fileAt(endpoint), nil
	}
	refresh, refreshErr := o.textOrFile("refresh.token")
	assertion, assertionErr := o.textOrFile("client.assertion")
	if err := cmp.Or(refreshErr, assertionErr); err != nil {
		return nil, err
	}
	g := tokens.Grant{URL: endpoint, ID: o["client.id"], Secret: o["client.secret"], Scope: o["scope"], Audience: o["audience"]}
	grantType := tokens.Fixed(cmp.Or(o["client.credentials.grant.type"], "client_credentials"))
	switch user, password := o["password.grant.username"], o["password.grant.password"]; {
	case g.ID == "":
		return nil, fmt.Errorf("%s needs oauth.client.id for the token endpoint", jaasConfig.Name())
	case refresh != nil:
		if g.Form = (form{"grant_type": tokens.Fixed("refresh_token"), "refresh_token": refresh, "client_id": tokens.Fixed(g.ID)}); g.Secret == "" {
			g.ID = "" // a public client
		}
	case user != "" && password == "":
		return nil, fmt.Errorf("%s needs oauth.password.grant.password beside the username", jaasConfig.Name())
	case user != "":
		g.Form = form{"grant_type": tokens.Fixed("password"), "username": tokens.Fixed(user), "password": tokens.Fixed(password)}
	case g.Secret != "":
		g.Form = form{"grant_type": grantType}
	case assertion != nil:
		g.Form = form{
			"grant_type": grantType, "client_id": tokens.Fixed(g.ID),
			"client_assertion": assertion, "client_assertion_type": tokens.Fixed(cmp.Or(o["client.assertion.type"], tokens.AssertionType)),
		}
		g.ID = ""
	default:
		return nil, fmt.Errorf("%s needs oauth.client.secret, oauth.client.assertion, oauth.refresh.token or oauth.password.grant.username", jaasConfig.Name())
	}
	return ask(cfg, o, g)
}

// textOrFile gives nil if neither the option nor its location is set.
func (o options) textOrFile(key string) (tokens.Source, error) {
	if path := o[key+".location"]; path != "" {
		if _, err := tokens.AllowedURL("file:" + path); err != nil {
			return nil, fmt.Errorf("oauth.%s.location: %w", key, err)
		}
		return tokens.InFile(path), nil
	}
	if o[key] != "" {
		return tokens.Fixed(o[key]), nil
	}
	return nil, nil
}

func allowed(text string) (*url.URL, error) {
	endpoint, err := tokens.AllowedURL(text)
	if errors.Is(err, tokens.ErrNoURL) {
		err = fmt.Errorf("set %s, or Strimzi's oauth.token.endpoint.uri, to an https:, http: or file: URL", tokenURL.Name())
	}
	return endpoint, err
}

// ask takes the ssl.* options of the login module for the endpoint.
func ask(cfg connect.Config, o options, g tokens.Grant) (tokens.Source, error) {
	if urlEncode.Get(cfg) {
		g.ID, g.Secret = url.QueryEscape(g.ID), url.QueryEscape(g.Secret)
	}
	secure, err := javatls.NewClientOf(o)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", jaasConfig.Name(), err)
	}
	return g.Source(&http.Client{
		Timeout:   connectTimeout.Get(cfg) + readTimeout.Get(cfg),
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure(g.URL.Hostname()), DisableKeepAlives: true},
	}), nil
}

func fileAt(file *url.URL) tokens.Source { return tokens.InFile(cmp.Or(file.Path, file.Opaque)) }
