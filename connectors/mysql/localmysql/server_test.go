package localmysql

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, s *Server, query, want string) {
	t.Helper()
	var got string
	if err := s.DB().QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Fatalf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

func start(t *testing.T, opts Options) *Server {
	t.Helper()
	s, err := Start(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() {
		check(t, s.Close())
		if _, err := os.Stat(s.folder.Path); !os.IsNotExist(err) {
			t.Errorf("%s is left after Close", s.folder.Path)
		}
	})
	return s
}

func TestServer(t *testing.T) {
	for _, version := range []Version{DefaultVersion(), MariaDB} {
		t.Run(version.String(), func(t *testing.T) {
			s := start(t, Options{Version: version, GTID: true, TLS: true, Settings: map[string]string{"binlog-row-metadata": "FULL"}})
			expect(t, s, "SELECT concat_ws(' ', @@binlog_format, @@binlog_row_metadata, @@character_set_server, @@system_time_zone)", "ROW FULL utf8mb4 UTC")
			connectWithTLS(t, s)
			check(t, s.Exec(t.Context(), "CREATE DATABASE d; CREATE TABLE d.t (n int); INSERT INTO d.t VALUES (?)", 7))

			s.Crash()
			if s.Exec(t.Context(), "DO 1") == nil {
				t.Error("a killed server answered")
			}
			check(t, s.Restart(t.Context()))
			expect(t, s, "SELECT n FROM d.t", "7")

			replica := start(t, Options{ReplicaOf: s})
			check(t, replica.CatchUp(t.Context(), s))
			check(t, s.Stop(t.Context()))
			check(t, replica.Promote(t.Context()))
			expect(t, replica, "SELECT n FROM d.t", "7")
		})
	}
}

func connectWithTLS(t *testing.T, s *Server) {
	t.Helper()
	config := mysql.NewConfig()
	config.User, config.Addr, config.TLS = "root", s.Addr(), &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AppendCertsFromPEM(s.Authority.PEM)
	connector, err := mysql.NewConnector(config)
	check(t, err)
	conn, err := connector.Connect(t.Context())
	check(t, err)
	check(t, conn.Close())
}

func TestStartSaysWhyItFailed(t *testing.T) {
	_, err := Start(t.Context(), Options{Version: MariaDB, Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("got %v, want an error that names the setting", err)
	}
}
