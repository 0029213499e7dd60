package conn

import (
	"errors"
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// A Flavor is one of the two servers, or the connector that is named after it.
type Flavor uint8

// The flavors.
const (
	MySQL Flavor = iota
	MariaDB
)

func (f Flavor) String() string { return [...]string{"MySQL", "MariaDB"}[f] }

// Settings returns the settings of a connection, for a connector to include.
func Settings(connector Flavor) *connect.Settings {
	return (&connect.Settings{}).Include(shared).Include(&flavored[connector]).Include(secure)
}

var (
	shared     = &connect.Settings{}
	connection = shared.Group(capture.GroupConnection)

	hostname = connection.String("database.hostname").Required().Check(capture.CheckHost).Doc("The server's name or address.")
	port     = connection.Int("database.port", connect.Int, 1, math.MaxUint16).Default("3306").Doc("Its port.")
	user     = connection.String("database.user").Required().Doc("A user with REPLICATION SLAVE, REPLICATION CLIENT, and SELECT on the captured tables.")
	password = connection.Password("database.password").Doc("Its password.")
	serverID = connection.Int("database.server.id", connect.Long, 1, math.MaxUint32).Required().
			Doc("The number under which the connector reads the binlog. No other connector, replica or server may have it.")
	queryTimeout = connection.Millis("database.query.timeout.ms", connect.Int, 0).Default("600000").
			Doc("How long the server may be silent during a query before the connection counts as lost; 0 is for ever.")

	advanced = shared.Group("CONNECTION_ADVANCED")

	initialStatements = advanced.String("database.initial.statements").
				Doc("Statements to run on each new connection but the one that reads the binlog, with `;` between them and `;;` for one inside them.")
	connectTimeout = advanced.Millis("connect.timeout.ms", connect.Int, 1).Default("30000").Doc("How long connecting and logging in may take.")
	keepAlive      = advanced.Bool("connect.keep.alive").Default("true").Doc("Connect anew when the server has sent neither an event nor a heartbeat for `connect.keep.alive.interval.ms`.")
	keepAliveAfter = advanced.Millis("connect.keep.alive.interval.ms", connect.Long, 1).Default("60000").Doc("See `connect.keep.alive`.")
	abortOnClose   = advanced.Bool("use.nongraceful.disconnect").Default("false").Doc("Reset the connection that reads the binlog when closing it.")
	netWrite       = advanced.Int("binlog.net.write.timeout", connect.Long, 0, math.MaxInt64).Default("0").
			Doc("How many seconds the server waits for the connector to take more of the binlog; 0 is the server's `net_write_timeout`.")
	netRead = advanced.Int("binlog.net.read.timeout", connect.Long, 0, math.MaxInt64).Default("0").
		Doc("The `net_read_timeout` of the connection that reads the binlog, in seconds; 0 is the server's.")
)

const groupTLS = "CONNECTION_ADVANCED_SSL"

var (
	flavored [2]connect.Settings

	sslMode = [...]*connect.Setting[string]{
		MySQL: flavored[MySQL].Group(groupTLS).Enum("database.ssl.mode", "disabled", "preferred", "required", "verify_ca", "verify_identity").Default("preferred").
			Doc("Whether to use TLS. The server's certificate is checked under the last two or if there is a trust store, and its name only under the last."),
		MariaDB: flavored[MariaDB].Group(groupTLS).Enum("database.ssl.mode", "disable", "trust", "verify-ca", "verify-full").Default("disable").
			FormerValue("disabled", "disable").FormerValue("required", "trust").FormerValue("verify_ca", "verify-ca").FormerValue("verify_identity", "verify-full").
			Doc("Whether to use TLS. The server's certificate is checked under the last two or if there is a trust store, and its name only under the last."),
	}

	secure   = &connect.Settings{}
	security = secure.Group(groupTLS)

	trustStore         = security.String("database.ssl.truststore").Doc("The file of the authorities to trust: JKS, PKCS #12 or PEM. The default is the system's.")
	trustStorePassword = security.Password("database.ssl.truststore.password").Doc("Its password.")
	keyStore           = security.String("database.ssl.keystore").Doc("The file of the client's certificate and key: JKS, PKCS #12 or PEM.")
	keyStorePassword   = security.Password("database.ssl.keystore.password").Doc("Its password, which is the key's too.")

	allowKeyRetrieval = security.Bool("database.allowPublicKeyRetrieval").Default("false").Formerly("driver.allowPublicKeyRetrieval").
				Doc("Without TLS, encrypt the password with whatever key the server sends. Whoever can pose as the server then learns it.")
	serverKeyFile = security.String("database.serverRSAPublicKeyFile").
			Formerly("driver.serverRSAPublicKeyFile", "database.serverRsaPublicKeyFile", "driver.serverRsaPublicKeyFile").
			Doc("Without TLS, encrypt the password with the key in this PEM file: the server's `public_key.pem`.")
)

func init() {
	for _, prefix := range []string{"database.", "driver."} {
		for _, name := range []string{"useSSL", "requireSSL", "verifyServerCertificate"} {
			flavored[MySQL].Group(groupTLS).NoEffect(prefix+name, connect.Boolean, "", "`database.ssl.mode` decides.")
		}
	}
	mysqlOnly := flavored[MySQL].Group(capture.GroupConnection)
	mysqlOnly.NoEffect("database.jdbc.driver", connect.Class, "com.mysql.cj.jdbc.Driver", "spoor uses no JDBC driver.")
	connect.Declare(mysqlOnly, "database.protocol", connect.String, func(text string) (string, error) {
		if text != "jdbc:mysql" && text != "jdbc:mariadb" {
			return "", errors.New("spoor connects to one host directly; give its name in database.hostname, and leave this out")
		}
		return text, nil
	}).Default("jdbc:mysql").Doc("`jdbc:mysql` or `jdbc:mariadb`, which mean the same here.")
}
