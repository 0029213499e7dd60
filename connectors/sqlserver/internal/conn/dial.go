package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// packetSize is the largest that a server takes under TLS, rounded down.
const packetSize = 15 << 10

// Dial logs in to one database, and runs the initial statements.
func Dial(ctx context.Context, cfg connect.Config, database string) (*Conn, error) {
	c, err := login(ctx, cfg, database)
	if err != nil {
		return nil, err
	}
	for i, statement := range capture.SplitStatements(initialStatements.Get(cfg)) {
		if err := c.Exec(ctx, statement); err != nil {
			c.Close()
			return nil, fmt.Errorf("run statement %d of %s: %w", i+1, initialStatements.Name(), err)
		}
	}
	return c, nil
}

func login(ctx context.Context, cfg connect.Config, database string) (*Conn, error) {
	config := msdsn.Config{
		Host: strings.Trim(hostname.Get(cfg), "[]"), Instance: instance.Get(cfg), Protocols: []string{"tcp"},
		Database: database, User: User.Get(cfg), Password: password.Get(cfg), AppName: application.Get(cfg),
		ReadOnlyIntent: IsReadOnly(cfg), MultiSubnetFailover: multiSubnet.Get(cfg),
		ConnTimeout: queryTimeout.Get(cfg), DialTimeout: -1, PacketSize: packetSize, DisableRetry: true, NoTraceID: true,
		Encoding: msdsn.EncodeParameters{Timezone: time.UTC},
	}
	if config.Instance == "" || port.IsSet(cfg) {
		config.Port = uint64(port.Get(cfg))
	}
	var untrusted error // the driver keeps only its text
	if err := secure(&config, cfg, &untrusted); err != nil {
		return nil, err
	}
	c := &Conn{}
	connector, err := newConnector(config, cfg)
	if err != nil {
		return nil, err
	}
	connector.Dialer = &c.sockets
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(loginLimit.Get(cfg), 30))*time.Second)
	defer cancel()
	keep := context.AfterFunc(ctx, c.Close)
	session, err := connector.Connect(ctx)
	if !keep() {
		err = ctx.Err()
	}
	if err == nil {
		c.session = session.(*mssql.Conn)
		return c, nil
	}
	if c.Close(); untrusted != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, untrusted)
	}
	if strings.Contains(err.Error(), "does not support encryption") { // the driver gives it no type
		err = fmt.Errorf("%w; give the server a certificate, or set %s=false", err, encrypt.Name())
	}
	return nil, lostError{fmt.Errorf("connect to %s: %w", config.Host, err)}
}

// secure follows the JDBC driver, whose defaults are stricter than this one's.
func secure(config *msdsn.Config, cfg connect.Config, untrusted *error) (err error) {
	mode := encrypt.Get(cfg)
	config.Encryption = map[string]msdsn.Encryption{"true": msdsn.EncryptionRequired, "false": msdsn.EncryptionOff, "strict": msdsn.EncryptionStrict}[mode]
	config.TLSConfig = &tls.Config{ServerName: config.Host, InsecureSkipVerify: true, DynamicRecordSizingDisabled: true}
	if mode == "false" || mode == "true" && trustAny.Get(cfg) {
		return nil
	}
	verifier := keystore.Verifier{
		ChainCure: "put the server's authority in " + trustStore.Name() + ", or take any server by setting " + trustAny.Name() + "=true",
		NameCure:  "set " + certifiedHost.Name() + " to a name that the certificate has",
	}
	if file := trustStore.Get(cfg); file != "" {
		if verifier.Roots, err = keystore.ReadTrusted(file, trustStorePassword.Get(cfg)); err != nil {
			return fmt.Errorf("read %s: %w; check its format and %s", trustStore.Name(), err, trustStorePassword.Name())
		}
	}
	host := config.Host
	config.TLSConfig.VerifyConnection = func(state tls.ConnectionState) error {
		// After a listener or Azure's gateway has routed the login, the state names the new host.
		verifier.Host = cmp.Or(certifiedHost.Get(cfg), state.ServerName, host)
		*untrusted = verifier.Verify(state)
		return *untrusted
	}
	return nil
}

// sockets are those that a login has opened. Closing them is the one sure way to
// end a call: the driver would wait for the server to confirm a cancellation.
type sockets struct {
	mu     sync.Mutex
	open   []net.Conn
	closed bool
}

func (s *sockets) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open = append(s.open, socket); s.closed {
		_ = socket.Close() // its first use fails
	}
	return socket, nil
}

func (s *sockets) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.open {
		_ = socket.Close() // nothing waits to be written
	}
	s.open, s.closed = nil, true
}
