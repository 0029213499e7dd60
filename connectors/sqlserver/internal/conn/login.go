package conn

import (
	"fmt"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

const (
	servicePrincipal   = "ActiveDirectoryServicePrincipal"
	certifiedPrincipal = "ActiveDirectoryServicePrincipalCertificate"
	managedIdentity    = "ActiveDirectoryManagedIdentity"
	defaultIdentity    = "ActiveDirectoryDefault"
	javaKerberos, ntlm = "JavaKerberos", "NTLM"
)

var (
	authentication = driverProperty(choice(advanced, "NotSpecified", "SqlPassword", servicePrincipal, certifiedPrincipal, managedIdentity, defaultIdentity), "authentication").
			Default("NotSpecified").FormerValue("ActiveDirectoryMSI", managedIdentity).
			RefuseValue("ActiveDirectoryInteractive", "It opens a browser, and a worker has nobody at it.").
			RefuseValue("ActiveDirectoryPassword", "Microsoft has deprecated it, as it cannot do the second factor that Entra asks of people. Use a service principal.").
			RefuseValue("ActiveDirectoryIntegrated", "It needs Windows' own library, or Java's for a domain's federation server. Use a service principal.").
			Doc("A login by Microsoft Entra: as a service principal, whose id is the user; as a managed identity; or by default as whichever of these, or a workload identity, the worker's `AZURE_*` variables set up.")
	identityID        = driverProperty(advanced.String, "msiClientId").Doc("A managed identity's client id, unless that is the user. The default is the machine's own.")
	clientCertificate = driverProperty(advanced.String, "clientCertificate").Doc("The file of a service principal's certificate, in PKCS #12 or PEM. Its password is `database.password`.")
	clientKey         = driverProperty(advanced.String, "clientKey").Doc("The file of its key, if that is apart.")
	clientKeyPassword = driverProperty(advanced.Password, "clientKeyPassword").Doc("The key's password.")

	integrated = driverProperty(advanced.Bool, "integratedSecurity").Default("false").Doc("Logs in with a domain's account, by `authenticationScheme`.")
	scheme     = driverProperty(choice(advanced, "nativeAuthentication", javaKerberos, ntlm), "authenticationScheme").Default("nativeAuthentication").
			Doc("`JavaKerberos` or `NTLM`. The default needs Windows, and is refused with `integratedSecurity`.")
	domain    = driverProperty(advanced.String, "domain").Doc("The user's domain under NTLM.")
	realm     = driverProperty(advanced.String, "realm").Doc("The user's realm under Kerberos, unless the name has one. The default is that of `krb5.conf`.")
	jaasEntry = driverProperty(advanced.String, "jaasConfigurationName").Default("SQLJDBCDriver").
			Doc("The entry of the JAAS file that Kerberos logs in by, unless there is a password. Without that file, the ticket cache counts.")
	serverSPN = driverProperty(advanced.String, "serverSpn").Doc("The server's Kerberos principal, if it is not `MSSQLSvc/HOST:PORT`.")
)

func usesEntra(cfg connect.Config) bool {
	return strings.HasPrefix(authentication.Get(cfg), "ActiveDirectory")
}

// CheckLogin finds the settings of a login that do not go together.
func CheckLogin(cfg connect.Config) []connect.Problem {
	invalid := func(key, format string, args ...any) []connect.Problem {
		return []connect.Problem{{Key: key, Message: fmt.Sprintf(format, args...)}}
	}
	kind := authentication.Get(cfg)
	switch {
	case integrated.Get(cfg) && kind != "NotSpecified":
		return invalid(integrated.Name(), "%s rules out %s; remove one", integrated.Name(), authentication.Name())
	case integrated.Get(cfg) && scheme.Get(cfg) != javaKerberos && scheme.Get(cfg) != ntlm:
		return invalid(integrated.Name(), "%s needs %s=%s or %s; the default needs Windows", integrated.Name(), scheme.Name(), javaKerberos, ntlm)
	case usesEntra(cfg) && encrypt.Get(cfg) == "false":
		return invalid(encrypt.Name(), "%s=false would show Entra's token to the network; remove it", encrypt.Name())
	case kind == managedIdentity, kind == defaultIdentity, integrated.Get(cfg) && scheme.Get(cfg) == javaKerberos && password.Get(cfg) == "":
		return nil
	case User.Get(cfg) == "":
		return []connect.Problem{capture.Invalid(User.Name(), "A value is required")}
	case kind == servicePrincipal && password.Get(cfg) == "":
		return invalid(password.Name(), "%s needs the client's secret in %s", servicePrincipal, password.Name())
	case kind == certifiedPrincipal && clientCertificate.Get(cfg) == "":
		return invalid(clientCertificate.Name(), "%s needs %s", certifiedPrincipal, clientCertificate.Name())
	}
	return nil
}

// newConnector adds the way to log in, of a configuration that has passed [CheckLogin].
func newConnector(config msdsn.Config, cfg connect.Config) (*mssql.Connector, error) {
	switch {
	case usesEntra(cfg):
		return entraConnector(config, cfg)
	case integrated.Get(cfg) && scheme.Get(cfg) == javaKerberos:
		useKerberos(&config, cfg)
	case integrated.Get(cfg) && !strings.Contains(config.User, `\`):
		config.User = domain.Get(cfg) + `\` + config.User // which has the driver use NTLM
	}
	return mssql.NewConnectorConfig(config), nil
}
