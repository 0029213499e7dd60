package conn

import (
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// Settings are those of a connection.
var Settings = &connect.Settings{}

// driverProperty declares a property of the JDBC driver. Debezium takes each under two prefixes.
func driverProperty[T any](declare func(name string) *connect.Setting[T], name string) *connect.Setting[T] {
	return declare("driver." + name).Formerly("database." + name)
}

func choice(set *connect.Settings, choices ...string) func(string) *connect.Setting[string] {
	return func(name string) *connect.Setting[string] { return set.Enum(name, choices...) }
}

var (
	connection = Settings.Group(capture.GroupConnection)

	hostname = connection.String("database.hostname").Required().Check(capture.CheckHost).Doc("The server's name or address, or that of its availability group's listener.")
	port     = connection.Int("database.port", connect.Int, 1, math.MaxUint16).Default("1433").Doc("Its port.")
	instance = connection.String("database.instance").Doc("A named instance. Unless `database.port` is set, the SQL Server Browser is asked for its port.")
	// User is the login.
	User         = connection.String("database.user").Doc("A login whose user has SELECT on the captured tables and on schema `cdc`. `DOMAIN\\name` logs in with NTLM. Only Kerberos and some of Entra's logins do without.")
	password     = connection.Password("database.password").Doc("Its password.")
	queryTimeout = connection.Millis("database.query.timeout.ms", connect.Int, 0).Default("600000").
			Doc("How long the server may be silent during a query before the connection counts as lost; 0 is for ever.")

	advanced = Settings.Group("CONNECTION_ADVANCED")

	initialStatements = advanced.String("database.initial.statements").
				Doc("Statements to run on each new connection, with `;` between them and `;;` for one inside them.")
	intent = driverProperty(choice(advanced, "readwrite", "readonly"), "applicationIntent").Default("readwrite").
		Doc("`ReadOnly` has a listener route to a readable secondary, and makes `snapshot.isolation.mode` `snapshot`.")
	application = driverProperty(advanced.String, "applicationName").Default("spoor").Doc("The program's name in the server's sessions.")
	multiSubnet = driverProperty(advanced.Bool, "multiSubnetFailover").Default("false").Doc("Try all addresses of the host at once.")
	loginLimit  = driverProperty(func(name string) *connect.Setting[int64] { return advanced.Int(name, connect.Int, 0, math.MaxUint16) }, "loginTimeout").
			Default("30").Doc("How many seconds connecting and logging in may take; 0 is the default.")

	security = Settings.Group("CONNECTION_ADVANCED_SSL")

	encrypt = driverProperty(choice(security, "true", "false", "strict"), "encrypt").Default("true").
		FormerValue("mandatory", "true").FormerValue("yes", "true").FormerValue("optional", "false").FormerValue("no", "false").
		Doc("`true` insists on TLS, and `strict` on TDS 8, which starts with it. With `false` only the login is encrypted, unless the server insists, and no certificate is checked.")
	trustAny           = driverProperty(security.Bool, "trustServerCertificate").Default("false").Doc("Take any certificate. It has no effect under `strict`.")
	certifiedHost      = driverProperty(security.String, "hostNameInCertificate").Doc("The name that the certificate must have, if it is not the host's.")
	trustStore         = driverProperty(security.String, "trustStore").Doc("The file of the authorities to trust: JKS, PKCS #12 or PEM. The default is the system's.")
	trustStorePassword = driverProperty(security.Password, "trustStorePassword").Doc("Its password.")
)

func init() {
	for _, prefix := range []string{"driver.", "database."} {
		security.NoEffect(prefix+"trustStoreType", connect.String, "JKS", "A store's format is told from its content.")
		advanced.NoEffect(prefix+"socketTimeout", connect.Int, "0", "`database.query.timeout.ms` limits the server's silence.")
		advanced.NoEffect(prefix+"sendStringParametersAsUnicode", connect.Boolean, "true", "No statement has a string parameter.")
	}
	advanced.Refuse("driver.<property>", connect.String, "", "It is passed to the JDBC driver, and spoor runs no JVM. Check its spelling against those that spoor has.")
}

// IsReadOnly reports whether the settings ask for a readable secondary.
func IsReadOnly(cfg connect.Config) bool { return intent.Get(cfg) == "readonly" }
