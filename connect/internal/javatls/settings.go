// Package javatls turns Kafka's ssl.* settings into TLS configurations, for the
// clients of Kafka and for the REST API.
package javatls

import (
	"errors"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// Settings declares the ssl.* keys.
var Settings = new(connect.Settings).Group("TLS")

const (
	whyNoType = "The content of a store tells whether it is JKS, PKCS #12 or PEM. No other kind can be read."
	whyOld    = "The versions before TLS 1.2 are broken; remove the setting."
)

var (
	trustFile = Settings.String("ssl.truststore.location").
			Doc("The file of the authorities to trust, in JKS, PKCS #12 or PEM. By default the one that `-Djavax.net.ssl.trustStore` names, or else the system's.")
	trustPassword = Settings.Password("ssl.truststore.password").Doc("Its password.")
	trustInline   = Settings.Password("ssl.truststore.certificates").Doc("The authorities themselves, in PEM, in place of a file.")
	keyFile       = Settings.String("ssl.keystore.location").Doc("The file of one's own key and certificate, in JKS, PKCS #12 or PEM.")
	storePassword = Settings.Password("ssl.keystore.password").Doc("Its password.")
	keyPassword   = Settings.Password("ssl.key.password").Doc("The password of the key, in JKS or PEM, if that is another.")
	keyInline     = Settings.Password("ssl.keystore.key").Doc("The key itself, in PEM, in place of a file.")
	chainInline   = Settings.Password("ssl.keystore.certificate.chain").Doc("The certificates of `ssl.keystore.key`, in PEM.")

	identification = Settings.String("ssl.endpoint.identification.algorithm").Default("https").Check(httpsOrEmpty).
			Doc("`https` checks that a server's certificate has its name. If it is empty, only the authority is checked.")
	protocols = Settings.List("ssl.enabled.protocols").Default("TLSv1.2,TLSv1.3").Check(someProtocol).
			Doc("The versions of TLS to use. Those before 1.2 never are.")
	protocol = Settings.Enum("ssl.protocol", "TLSv1.3", "TLSv1.2", "TLS", "SSL").Default("TLSv1.3").
			RefuseValue("TLSv1.1", whyOld).RefuseValue("TLSv1", whyOld).RefuseValue("SSLv3", whyOld).RefuseValue("SSLv2", whyOld).
			Doc("`TLSv1.2` keeps a client from using 1.3.")
	suites = Settings.List("ssl.cipher.suites").
		Doc("The cipher suites to use, by their standard names. Any one of TLS 1.3 allows all three of that version.")
	clientAuth = Settings.Enum("ssl.client.auth", "none", "requested", "required").Default("none").
			Doc("Whether an HTTPS listener asks for a client certificate, of an authority in its trust store.")
)

func init() {
	const whyJava = "It chooses a part of Java's TLS."
	Settings.NoEffect("ssl.truststore.type", connect.String, "JKS", whyNoType)
	Settings.NoEffect("ssl.keystore.type", connect.String, "JKS", whyNoType)
	Settings.NoEffect("ssl.provider", connect.String, "", whyJava)
	Settings.NoEffect("ssl.keymanager.algorithm", connect.String, "SunX509", whyJava)
	Settings.NoEffect("ssl.trustmanager.algorithm", connect.String, "PKIX", whyJava)
	Settings.NoEffect("ssl.secure.random.implementation", connect.String, "", whyJava)
	Settings.NoEffect("security.providers", connect.String, "", whyJava)
	Settings.Refuse("ssl.engine.factory.class", connect.Class, "org.apache.kafka.common.security.ssl.DefaultSslEngineFactory",
		"It names a Java class, which spoor cannot load; give the key and the authorities as files or in PEM.")
}

func httpsOrEmpty(algorithm string) error {
	if algorithm != "" && !strings.EqualFold(algorithm, "https") {
		return errors.New("it must be https, or empty")
	}
	return nil
}

func someProtocol(names []string) error {
	if len(names) > 0 && !slices.Contains(names, "TLSv1.2") && !slices.Contains(names, "TLSv1.3") {
		return errors.New("it needs TLSv1.2 or TLSv1.3")
	}
	return nil
}
