package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
)

// sqlResources are what a server may ask a token for, in each of Azure's clouds. With any
// other, whoever may name a server could collect the worker's tokens for other services.
var sqlResources = []string{"https://database.windows.net", "https://database.usgovcloudapi.net", "https://database.chinacloudapi.cn"}

// entraTransport is nil, which is the SDK's own, but in tests.
var entraTransport policy.Transporter

func entraConnector(config msdsn.Config, cfg connect.Config) (*mssql.Connector, error) {
	var workflow byte = mssql.FedAuthADALWorkflowPassword
	if authentication.Get(cfg) == managedIdentity {
		workflow = mssql.FedAuthADALWorkflowMSI
	}
	return mssql.NewActiveDirectoryTokenConnector(config, workflow, func(ctx context.Context, resource, authority string) (string, error) {
		if resource = strings.TrimSuffix(resource, "/"); !slices.Contains(sqlResources, resource) {
			return "", fmt.Errorf("the server asks for a token for %.100q, which is not Azure SQL; check %s", resource, hostname.Name())
		}
		var token azcore.AccessToken
		credential, err := newCredential(cfg, authority)
		if err == nil {
			token, err = credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{resource + "/.default"}})
		}
		if err != nil {
			return "", fmt.Errorf("get a token for %s=%s: %w", authentication.Name(), authentication.Get(cfg), err)
		}
		return token.Token, nil
	})
}

// newCredential takes the tenant from the URL that the server has named. The SDK
// sends no secret there unless Microsoft knows its host.
func newCredential(cfg connect.Config, authority string) (azcore.TokenCredential, error) {
	options, id := azcore.ClientOptions{Transport: entraTransport}, User.Get(cfg)
	switch authentication.Get(cfg) {
	case defaultIdentity:
		return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
	case managedIdentity:
		managed := azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if id = cmp.Or(id, identityID.Get(cfg)); id != "" {
			managed.ID = azidentity.ClientID(id)
		}
		return azidentity.NewManagedIdentityCredential(&managed)
	}
	address, err := url.Parse(authority)
	if err != nil {
		return nil, fmt.Errorf("the server names no tenant: %w", err)
	}
	tenant := strings.Trim(address.Path, "/")
	if options.Cloud.ActiveDirectoryAuthorityHost = "https://" + address.Host; strings.EqualFold(tenant, "adfs") { // whose host the SDK would not check
		return nil, fmt.Errorf("the server names %.100q, which is no tenant of Entra", authority)
	}
	if authentication.Get(cfg) == servicePrincipal {
		return azidentity.NewClientSecretCredential(tenant, id, password.Get(cfg), &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	}
	identity, err := readIdentity(cfg)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", clientCertificate.Name(), err)
	}
	leaf, err := x509.ParseCertificate(identity.Certificate[0])
	if err != nil {
		return nil, err
	}
	return azidentity.NewClientCertificateCredential(tenant, id, []*x509.Certificate{leaf}, identity.PrivateKey, &azidentity.ClientCertificateCredentialOptions{ClientOptions: options})
}

func readIdentity(cfg connect.Config) (tls.Certificate, error) {
	if clientKey.Get(cfg) == "" {
		return keystore.ReadIdentity(clientCertificate.Get(cfg), password.Get(cfg), clientKeyPassword.Get(cfg))
	}
	chain, chainErr := os.ReadFile(clientCertificate.Get(cfg))
	key, keyErr := os.ReadFile(clientKey.Get(cfg))
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return keystore.Pair(chain, key, clientKeyPassword.Get(cfg))
}
