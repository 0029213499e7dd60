package conn

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// The tests share one server of each flavor. Only MySQL has TLS.
var servers = map[Flavor]*localmysql.Server{}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, s := range servers {
		_ = s.Close()
	}
	os.Exit(code)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func server(t *testing.T, flavor Flavor) *localmysql.Server {
	t.Helper()
	if servers[flavor] == nil {
		opts := localmysql.Options{TLS: true}
		if flavor == MariaDB {
			opts = localmysql.Options{Version: localmysql.MariaDB, Settings: map[string]string{"skip_ssl": "", "max_allowed_packet": "64M"}}
		}
		s, err := localmysql.Start(t.Context(), opts)
		must(t, err)
		servers[flavor] = s
	}
	return servers[flavor]
}

func onBoth(t *testing.T, test func(t *testing.T, flavor Flavor)) {
	for _, flavor := range []Flavor{MySQL, MariaDB} {
		t.Run(flavor.String(), func(t *testing.T) { test(t, flavor) })
	}
}

// settings leave out "database." before each name.
type settings map[string]string

func dialAt(t *testing.T, connector Flavor, address string, given settings) (*Conn, error) {
	t.Helper()
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	all := settings{"hostname": host, "port": port, "user": "root", "server.id": "77"}
	maps.Copy(all, given)
	raw := map[string]string{}
	for name, value := range all {
		if !strings.HasPrefix(name, "connect.") {
			name = "database." + name
		}
		raw[name] = value
	}
	cfg, problems := Settings(connector).Parse(raw)
	must(t, connect.Failure(problems))
	config, err := NewConfig(connector, cfg)
	if err != nil {
		return nil, err
	}
	c, err := config.Dial(t.Context())
	if err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func dial(t *testing.T, flavor Flavor, given settings) *Conn {
	t.Helper()
	c, err := dialAt(t, flavor, server(t, flavor).Addr(), given)
	must(t, err)
	return c
}

// outcome is "plain" or "tls" for a session, or else the error and its kind.
func outcome(t *testing.T, connector Flavor, address string, given settings) string {
	t.Helper()
	c, err := dialAt(t, connector, address, given)
	if err != nil {
		return fmt.Sprintf("%v (may pass: %v)", err, MayPass(err))
	}
	defer c.Close()
	r, err := c.Select(t.Context(), "SHOW STATUS LIKE 'Ssl_cipher'")
	must(t, err)
	if r.Get(0, "value") == "" {
		return "plain"
	}
	return "tls"
}

func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) || (part == "tls" || part == "plain") && got != part {
			t.Errorf("got %q, want %q", got, part)
		}
	}
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// mock greets one client with the packets, and then only listens or hangs up.
func mock(t *testing.T, hangUp bool, packets ...[]byte) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = listener.Close()
		<-done
	})
	go func() {
		defer close(done)
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		_ = client.SetDeadline(time.Now().Add(time.Minute))
		for _, packet := range packets {
			_, _ = client.Write(packet)
		}
		if hangUp {
			_ = client.(*net.TCPConn).CloseWrite()
		}
		for err == nil {
			_, err = client.Read(make([]byte, 1024))
		}
	}()
	return listener.Addr().String()
}

func packet(sequence byte, payload string) []byte {
	return append(appendHeader(nil, len(payload), sequence), payload...)
}
