package conn

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
	"github.com/spoorcdc/spoor/connect/tokens"
)

func entraConnector(config msdsn.Config, cfg connect.Config) (*mssql.Connector, error) {
	var workflow byte = mssql.FedAuthADALWorkflowPassword
	if authentication.Get(cfg) == managedIdentity {
		workflow = mssql.FedAuthADALWorkflowMSI
	}
	return mssql.NewActiveDirectoryTokenConnector(config, workflow, func(ctx context.Context, resource, authority string) (string, error) {
		token, err := entraToken(ctx, cfg, strings.TrimSuffix(resource, "/"), authority)
		if err != nil {
			return "", fmt.Errorf("log in by %s=%s: %w", authentication.Name(), authentication.Get(cfg), err)
		}
		return token, nil
	})
}

// entraOf returns where the tokens for Azure SQL come from in each cloud, and "" for any other
// resource. With one, whoever may name a server could collect the worker's tokens for other services.
func entraOf(resource string) string {
	switch resource {
	case "https://database.windows.net":
		return "https://login.microsoftonline.com"
	case "https://database.usgovcloudapi.net":
		return "https://login.microsoftonline.us"
	case "https://database.chinacloudapi.cn":
		return "https://login.chinacloudapi.cn"
	}
	return ""
}

// entraToken takes only the tenant from the authority that the server names, so
// that a server has no say in where a secret goes.
func entraToken(ctx context.Context, cfg connect.Config, resource, authority string) (string, error) {
	if entraOf(resource) == "" {
		return "", fmt.Errorf("the server asks for a token for %.100q, which is not Azure SQL; check %s", resource, hostname.Name())
	}
	authority = strings.TrimSuffix(authority, "/")
	p := principal{tenant: authority[strings.LastIndexByte(authority, '/')+1:], id: User.Get(cfg)}
	switch authentication.Get(cfg) {
	case servicePrincipal:
		p.secret = password.Get(cfg)
	case certifiedPrincipal:
		p.certificate, p.password, p.key, p.keyPassword = clientCertificate.Get(cfg), password.Get(cfg), clientKey.Get(cfg), clientKeyPassword.Get(cfg)
	case managedIdentity:
		return managedToken(ctx, cmp.Or(p.id, identityID.Get(cfg)), resource)
	default:
		p = principal{
			tenant: cmp.Or(os.Getenv("AZURE_TENANT_ID"), p.tenant), id: cmp.Or(os.Getenv("AZURE_CLIENT_ID"), p.id, identityID.Get(cfg)),
			secret: os.Getenv("AZURE_CLIENT_SECRET"), federated: os.Getenv("AZURE_FEDERATED_TOKEN_FILE"),
			certificate: os.Getenv("AZURE_CLIENT_CERTIFICATE_PATH"), password: os.Getenv("AZURE_CLIENT_CERTIFICATE_PASSWORD"),
		}
		if p.secret == "" && p.certificate == "" && p.federated == "" {
			return managedToken(ctx, cmp.Or(User.Get(cfg), identityID.Get(cfg), p.id), resource)
		}
	}
	return p.token(ctx, resource)
}

// A principal proves itself by the first that it has of a secret, a certificate and a federated token.
type principal struct {
	tenant, id, secret    string
	certificate, key      string // files
	password, keyPassword string // of those
	federated             string // the file of a workload identity's token
}

func (p principal) token(ctx context.Context, resource string) (string, error) {
	host, err := url.Parse(cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), entraOf(resource)))
	if err != nil || host.Host == "" {
		return "", fmt.Errorf("AZURE_AUTHORITY_HOST must look like %s", entraOf(resource))
	}
	endpoint := host.JoinPath(url.PathEscape(p.tenant), "oauth2/v2.0/token")
	form := map[string]tokens.Source{"client_id": tokens.Fixed(p.id), "client_assertion_type": tokens.Fixed(tokens.AssertionType)}
	switch {
	case p.secret != "":
		form = map[string]tokens.Source{"client_id": tokens.Fixed(p.id), "client_secret": tokens.Fixed(p.secret)}
	case p.certificate != "":
		form["client_assertion"] = func(context.Context) (string, error) { return p.assertion(endpoint.String()) }
	default:
		form["client_assertion"] = tokens.InFile(p.federated)
	}
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	return tokens.Grant{URL: endpoint, Scope: resource + "/.default", Form: form}.Source(client)(ctx)
}

func (p principal) assertion(audience string) (string, error) {
	identity, err := p.readIdentity()
	if err != nil {
		return "", fmt.Errorf("read the service principal's certificate: %w", err)
	}
	thumbprint, now := sha1.Sum(identity.Certificate[0]), time.Now() // it only names the certificate
	return tokens.Sign("RS256", identity.PrivateKey, map[string]any{"x5t": base64.RawURLEncoding.EncodeToString(thumbprint[:])}, map[string]any{
		"aud": audience, "iss": p.id, "sub": p.id, "jti": uuid.NewString(), "nbf": now.Unix(), "exp": now.Add(10 * time.Minute).Unix(),
	})
}

func (p principal) readIdentity() (tls.Certificate, error) {
	if p.key == "" {
		return keystore.ReadIdentity(p.certificate, p.password, p.keyPassword)
	}
	chain, chainErr := os.ReadFile(p.certificate)
	key, keyErr := os.ReadFile(p.key)
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return keystore.Pair(chain, key, p.keyPassword)
}

// managedToken asks the endpoint of App Service or Container Apps if there is one, and else that of the machine.
func managedToken(ctx context.Context, id, resource string) (string, error) {
	address := strings.TrimSuffix(cmp.Or(os.Getenv("AZURE_POD_IDENTITY_AUTHORITY_HOST"), "http://169.254.169.254"), "/") + "/metadata/identity/oauth2/token"
	query, header := url.Values{"resource": {resource}, "api-version": {"2018-02-01"}}, http.Header{"Metadata": {"true"}}
	if endpoint, secret := os.Getenv("IDENTITY_ENDPOINT"), os.Getenv("IDENTITY_HEADER"); endpoint != "" && secret != "" {
		address, header = endpoint, http.Header{"X-Identity-Header": {secret}}
		query.Set("api-version", "2019-08-01")
	}
	if id != "" {
		query.Set("client_id", id)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	req.Header = header
	token, _, err := tokens.Ask(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, req) // through no proxy
	if err != nil {
		return "", fmt.Errorf("get the token of a managed identity, which the worker's machine must have: %w", err)
	}
	return token, nil
}
