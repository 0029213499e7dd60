package javatls

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
	"github.com/spoorcdc/spoor/connect/keystore"
)

// A Client gives the configuration for a connection to a host.
type Client func(host string) *tls.Config

// NewClient reads the stores that cfg names.
func NewClient(cfg connect.Config) (Client, error) {
	base, err := load(cfg)
	if err != nil {
		return nil, err
	}
	if protocol.Get(cfg) == "TLSv1.2" && base.MinVersion == tls.VersionTLS12 {
		base.MaxVersion = tls.VersionTLS12
	}
	return func(host string) *tls.Config {
		verifier := keystore.Verifier{
			Roots:     base.RootCAs,
			ChainCure: "the server's certificate is not trusted: add its authority to " + trustFile.Name(),
			NameCure:  "connect by a name that the certificate has, or leave " + identification.Name() + " empty",
		}
		if identification.Get(cfg) != "" {
			verifier.Host = host
		}
		config := base.Clone()
		config.ServerName, config.InsecureSkipVerify, config.VerifyConnection = host, true, verifier.Verify
		return config
	}, nil
}

// NewServer reads the stores that cfg names.
func NewServer(cfg connect.Config) (*tls.Config, error) {
	config, err := load(cfg)
	if err != nil {
		return nil, err
	}
	if len(config.Certificates) == 0 {
		return nil, fmt.Errorf("there is no key to serve with; set %s", keyFile.Name())
	}
	config.ClientCAs = config.RootCAs
	switch clientAuth.Get(cfg) {
	case "none":
		return config, nil
	case "requested":
		config.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if config.ClientCAs == nil {
		// The system's authorities would let in anyone who owns a domain.
		return nil, fmt.Errorf("%s needs the authorities of the clients; set %s", clientAuth.Name(), trustFile.Name())
	}
	return config, nil
}

func load(cfg connect.Config) (config *tls.Config, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
	if config.RootCAs, err = authorities(cfg); err != nil {
		return nil, err
	}
	if config.Certificates, err = identity(cfg); err != nil {
		return nil, err
	}
	return config, restrict(config, cfg)
}

func authorities(cfg connect.Config) (pool *x509.CertPool, err error) {
	const property = "javax.net.ssl.trustStore"
	file, inline := trustFile.Get(cfg), trustInline.Get(cfg)
	switch jvmFile, _ := jaas.Property(property); {
	case file != "" && inline != "":
		return nil, fmt.Errorf("both %s and %s are set; remove one", trustFile.Name(), trustInline.Name())
	case inline != "":
		if pool, err = keystore.Trusted([]byte(inline), ""); err != nil {
			return nil, fmt.Errorf("read %s: %w; it must be in PEM", trustInline.Name(), err)
		}
	case file != "":
		if pool, err = keystore.ReadTrusted(file, trustPassword.Get(cfg)); err != nil {
			return nil, fmt.Errorf("read %s: %w; check its format and %s", trustFile.Name(), err, trustPassword.Name())
		}
	case jvmFile != "":
		password, _ := jaas.Property(property + "Password")
		if pool, err = keystore.ReadTrusted(jvmFile, password); err != nil {
			return nil, fmt.Errorf("read -D%s: %w; check its format and -D%[1]sPassword", property, err)
		}
	}
	return pool, nil
}

func identity(cfg connect.Config) ([]tls.Certificate, error) {
	switch file, key, chain := keyFile.Get(cfg), keyInline.Get(cfg), chainInline.Get(cfg); {
	case file != "" && key != "":
		return nil, fmt.Errorf("both %s and %s are set; remove one", keyFile.Name(), keyInline.Name())
	case (key == "") != (chain == ""):
		return nil, fmt.Errorf("set both %s and %s, or neither", keyInline.Name(), chainInline.Name())
	case key != "":
		cert, err := keystore.Pair([]byte(chain), []byte(key), keyPassword.Get(cfg))
		if err != nil {
			return nil, fmt.Errorf("read %s: %w; check %s and %s", keyInline.Name(), err, chainInline.Name(), keyPassword.Name())
		}
		return []tls.Certificate{cert}, nil
	case file != "":
		cert, err := keystore.ReadIdentity(file, storePassword.Get(cfg), keyPassword.Get(cfg))
		if err != nil {
			return nil, fmt.Errorf("read %s: %w; check its format, %s and %s", keyFile.Name(), err, storePassword.Name(), keyPassword.Name())
		}
		return []tls.Certificate{cert}, nil
	}
	return nil, nil
}

// restrict leaves the versions that are enabled and have a suite.
func restrict(config *tls.Config, cfg connect.Config) error {
	named, enabled := suites.Get(cfg), protocols.Get(cfg)
	usable := map[uint16]bool{}
	for _, suite := range tls.CipherSuites() {
		if len(named) > 0 && !slices.Contains(named, suite.Name) {
			continue
		}
		if len(named) > 0 {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
		for _, version := range suite.SupportedVersions {
			usable[version] = true
		}
	}
	allowed := func(version uint16, name string) bool {
		return usable[version] && (len(enabled) == 0 || slices.Contains(enabled, name))
	}
	if !allowed(tls.VersionTLS12, "TLSv1.2") {
		config.MinVersion = tls.VersionTLS13
	}
	if !allowed(tls.VersionTLS13, "TLSv1.3") {
		config.MaxVersion = tls.VersionTLS12
	}
	if config.MinVersion > config.MaxVersion {
		return fmt.Errorf("%s has no suite that spoor offers under %s; add one such as TLS_AES_256_GCM_SHA384 or TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", suites.Name(), protocols.Name())
	}
	return nil
}

// NewClientOf is [NewClient] for the ssl.* keys among the options of a login module.
func NewClientOf(options map[string]string) (Client, error) {
	cfg, problems := Settings.Parse(options)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	return NewClient(cfg)
}
