package conn

import (
	"cmp"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// A Config says how to reach a server. With only the first three fields set, it
// connects without TLS and waits for ever. All its sessions are with one server.
type Config struct {
	Address        string // host:port
	User, Password string

	// TLS is nil for a plain connection. With TLSOptional, a server that offers no
	// TLS is accepted too.
	TLS         *tls.Config
	TLSOptional bool
	// Without TLS, some logins encrypt the password with the server's RSA key. That
	// is ServerKey, in PEM, or with AllowKeyRetrieval the one that the server sends.
	ServerKey         []byte
	AllowKeyRetrieval bool

	ConnectTimeout time.Duration
	// QueryTimeout is how long the server may be silent during a query.
	QueryTimeout      time.Duration
	InitialStatements []string

	// The rest is for the connection that reads the binlog.

	ServerID uint32
	// Patience is how long the server may be silent.
	Patience time.Duration
	// NetWriteTimeout and NetReadTimeout are in seconds; 0 is the server's own.
	NetWriteTimeout, NetReadTimeout int64
	AbortOnClose                    bool

	reached atomic.Pointer[string] // the server of the first session
}

// NewConfig reads the [Settings] of a connector, and the files that they name.
func NewConfig(connector Flavor, cfg connect.Config) (*Config, error) {
	host := strings.Trim(hostname.Get(cfg), "[]")
	c := &Config{
		Address: net.JoinHostPort(host, strconv.FormatInt(port.Get(cfg), 10)),
		User:    user.Get(cfg), Password: password.Get(cfg),
		AllowKeyRetrieval: allowKeyRetrieval.Get(cfg),
		ConnectTimeout:    connectTimeout.Get(cfg), QueryTimeout: queryTimeout.Get(cfg),
		InitialStatements: capture.SplitStatements(initialStatements.Get(cfg)),
		ServerID:          uint32(serverID.Get(cfg)),
		NetWriteTimeout:   netWrite.Get(cfg), NetReadTimeout: netRead.Get(cfg),
		AbortOnClose: abortOnClose.Get(cfg),
	}
	if keepAlive.Get(cfg) {
		c.Patience = keepAliveAfter.Get(cfg)
	}
	var err error
	if file := serverKeyFile.Get(cfg); file != "" {
		c.ServerKey, err = os.ReadFile(file)
		if block, _ := pem.Decode(c.ServerKey); block == nil || block.Type != "PUBLIC KEY" {
			return nil, fmt.Errorf("read %s: %w", serverKeyFile.Name(), cmp.Or(err, fmt.Errorf("%s has no public key in PEM", file)))
		}
	}
	mode := sslMode[connector].Get(cfg)
	c.TLSOptional = mode == "preferred"
	if c.TLS, err = tlsConfig(mode, host, cfg); err != nil {
		return nil, err
	}
	return c, nil
}
