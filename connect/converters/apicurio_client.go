package converters

import (
	"fmt"
	"os"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
)

var (
	apicurioUser = apicurio.String("apicurio.registry.auth.username").Formerly("apicurio.auth.username").Doc("A user for basic authentication.")
	apicurioPass = apicurio.Password("apicurio.registry.auth.password").Formerly("apicurio.auth.password").Doc("The password.")

	apicurioEndpoint = apicurio.String("apicurio.registry.auth.service.token.endpoint").Formerly("apicurio.auth.service.token.endpoint").Doc("OAuth's token endpoint.")
	apicurioID       = apicurio.String("apicurio.registry.auth.client.id").Formerly("apicurio.auth.client.id").Doc("The client's id there.")
	apicurioSecret   = apicurio.Password("apicurio.registry.auth.client.secret").Formerly("apicurio.auth.client.secret").Doc("Its secret.")
	apicurioScope    = apicurio.String("apicurio.registry.auth.client.scope").Formerly("apicurio.auth.client.scope").Doc("The scope to ask for.")

	apicurioTLS = apicurio.Password("apicurio.registry.request.ssl.<setting>").Doc("One of the `ssl.*` settings of a Kafka client.")

	trustStore     = apicurio.String("apicurio.registry.tls.truststore.location").Doc("The file of the authorities to trust.")
	trustPassword  = apicurio.Password("apicurio.registry.tls.truststore.password").Doc("Its password.")
	authorities    = apicurio.String("apicurio.registry.tls.certificates").Doc("In its place, the authorities in PEM, or their files with commas between.")
	keyStore       = apicurio.String("apicurio.registry.tls.keystore.location").Doc("The file of the client's key and certificate.")
	keyPassword    = apicurio.Password("apicurio.registry.tls.keystore.password").Doc("Its password.")
	ownCertificate = apicurio.String("apicurio.registry.tls.client-certificate").Doc("In its place, the certificate in PEM, or its file.")
	ownKey         = apicurio.Password("apicurio.registry.tls.client-key").Doc("The same for the key.")
	verifyHost     = apicurio.Bool("apicurio.registry.tls.verify-host").Default("true").Doc("Checks that the registry's certificate has its name.")
)

// apicurioClient gives the settings the names that Confluent's client has for them.
func apicurioClient(cfg connect.Config) (*registry.Client, error) {
	if registry.ApicurioVersion(apicurioURL.Get(cfg)) == "" {
		return nil, fmt.Errorf("%s must end in /apis/registry/v2 or /apis/registry/v3", apicurioURL.Name())
	}
	keys := map[string]string{"schema.registry.url": apicurioURL.Get(cfg)}
	switch endpoint, id, secret := apicurioEndpoint.Get(cfg), apicurioID.Get(cfg), apicurioSecret.Get(cfg); {
	case endpoint != "" && (id == "" || secret == ""):
		return nil, fmt.Errorf("%s needs %s and %s", apicurioEndpoint.Name(), apicurioID.Name(), apicurioSecret.Name())
	case endpoint == "" && id+secret != "":
		return nil, fmt.Errorf("a client's id and secret need %s", apicurioEndpoint.Name())
	case endpoint != "" && apicurioUser.Get(cfg) != "":
		return nil, fmt.Errorf("both %s and %s are set; remove one", apicurioEndpoint.Name(), apicurioUser.Name())
	case endpoint != "":
		keys["bearer.auth.credentials.source"], keys["bearer.auth.issuer.endpoint.url"] = "OAUTHBEARER", endpoint
		keys["bearer.auth.client.id"], keys["bearer.auth.client.secret"], keys["bearer.auth.scope"] = id, secret, apicurioScope.Get(cfg)
	case apicurioUser.Get(cfg) != "":
		keys["basic.auth.credentials.source"], keys["basic.auth.user.info"] = "USER_INFO", apicurioUser.Get(cfg)+":"+apicurioPass.Get(cfg)
	}
	if err := addApicurioTLS(keys, cfg); err != nil {
		return nil, err
	}
	connection, problems := registry.Settings.Parse(keys)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	return registry.NewApicurio(connection, cfg)
}

func addApicurioTLS(keys map[string]string, cfg connect.Config) error {
	const prefix = "schema.registry.ssl."
	type twins = map[string]*connect.Setting[string]
	for _, m := range apicurioTLS.Members(cfg) {
		keys[prefix+m.Parts[0]] = m.Value
	}
	for key, twin := range (twins{"truststore.location": trustStore, "truststore.password": trustPassword, "keystore.location": keyStore, "keystore.password": keyPassword}) {
		if twin.Get(cfg) != "" {
			keys[prefix+key] = twin.Get(cfg)
		}
	}
	for key, twin := range (twins{"truststore.certificates": authorities, "keystore.certificate.chain": ownCertificate, "keystore.key": ownKey}) {
		if text := twin.Get(cfg); strings.Contains(text, "-----BEGIN") {
			keys[prefix+key] = text
		} else if text != "" {
			for file := range strings.SplitSeq(text, ",") {
				data, err := os.ReadFile(strings.TrimSpace(file))
				if err != nil { // which would quote a key that has lost its first line
					return fmt.Errorf("%s must be in PEM, or name files that the worker can read", twin.Name())
				}
				keys[prefix+key] += string(data) + "\n"
			}
		}
	}
	if !verifyHost.Get(cfg) {
		keys[prefix+"endpoint.identification.algorithm"] = ""
	}
	return nil
}
